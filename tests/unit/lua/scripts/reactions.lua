local sim = require "mirrorsim"
local faults = require "mirrorsim.faults"

local ready = {}
sim.on("broker_ready", function(event) ready[event.node] = event.cluster end)
local a = sim.cluster "A"

local once, elsewhere, last = 0, 0, nil
sim.on("leader_elected", { topic = "t" }, function()
  once = once + 1
  return false
end)
sim.on("leader_elected", { topic = "other" }, function() elsewhere = elsewhere + 1 end)
local filter = { partition = 1, leader = a:broker(2), replicas = { 2, 3 }, cluster = a }
local reaction = sim.on("leader_elected", filter, function(event) last = event end)

local woke_after
sim.on("topic_created", { topic = "t" }, function(event)
  sim.sleep "1s"
  woke_after = sim.now() - event.time
end)

a:create_topic("t", { assignment = { { 1, 2 }, { 2, 3 }, { 3, 1 } } })
reaction:cancel()
sim.expect_equal({ once, elsewhere, ready[a:broker(3)] }, { 1, 0, a })
sim.expect_equal({ last.name, last.node, last.epoch }, { "leader_elected", a:controller(), 0 })
sim.expect_equal(woke_after, nil)
sim.sleep "2s"
sim.expect(math.abs(woke_after - 1) < 1e-6, "a reaction that blocks goes on as a task")

-- A crash in the middle of the broker's callback lets nothing more of it be seen.
local seen = 0
sim.on("replica_role", { topic = "wide", node = a:broker(1) }, function(event)
  seen = seen + 1
  faults.crash(event.node)
  sim.expect(not event.node:is_up(), "the crash is immediate")
end)
a:create_topic("wide", { partitions = 4 })
sim.expect_equal(seen, 1)
