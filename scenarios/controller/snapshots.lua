-- A voter and an observer miss so much that they must catch up by snapshot. Then the whole cluster
-- loses power, and starts from its snapshots.
local sim = require "mirrorsim"
local faults = require "mirrorsim.faults"

local a = sim.cluster("A", {
  brokers = 5,
  config = { ["metadata.log.max.record.bytes.between.snapshots"] = 1000 },
})
a:create_topic("orders", { assignment = { { 1, 2, 3 }, { 3, 4, 5 } } })
a:create_topic("doomed", { assignment = { { 1, 2, 3, 4, 5 } } })
sim.producer { cluster = a, topic = "orders", rate = 20 }

sim.phase "Two nodes fall behind"
local voter, observer = a:broker(a:controller().id % 2 + 1), a:broker(5)
local loaded = {}
faults.crash { voter, observer }
sim.await("their fencing", function() return #a:isr("doomed", 0) == 3 end, "20s")
a:delete_topic "doomed"
for i = 1, 12 do
  a:create_topic("topic-" .. i, { partitions = 4 })
end
local missed = a:topics()
sim.on("snapshot_loaded", function(event) loaded[event.node.id] = event.offset end)
faults.heal()
local own = { loaded[voter.id] or 0, loaded[observer.id] or 0 }
sim.await("the leader's snapshot on both", function()
  return (loaded[voter.id] or 0) > own[1] and (loaded[observer.id] or 0) > own[2]
end, "20s")
sim.await("full ISRs", function() return #a:isr("orders", 0) + #a:isr("orders", 1) == 6 end, "1m")

sim.phase "All lose power"
faults.power_loss(a)
loaded = {}
faults.restart(a)
for _, name in ipairs(missed) do
  a:produce(name, 0, { { value = "still there" } })
end
sim.expect_equal(#loaded, 5, "nodes that started from a snapshot")
sim.expect_equal(a:topics(), missed, "the topics")
