-- Only a stale replica is left. The topic that allows unclean elections stays available and loses
-- records; the other waits, and loses none.
local sim = require "mirrorsim"
local faults = require "mirrorsim.faults"

local a = sim.cluster("A", { brokers = 3, controllers = 1 })
for name, is_allowed in pairs { available = true, durable = false } do
  local config = { ["unclean.leader.election.enable"] = is_allowed }
  a:create_topic(name, { assignment = { { 1, 2, 3 } }, config = config })
  a:produce(name, 0, { { value = "on all three" } })
end
local unclean = {}
sim.on("leader_elected", { unclean = true }, function(event)
  table.insert(unclean, { event.topic, event.leader, event.reason })
end)

sim.phase "One replica falls behind"
local lag = faults.isolate(a:broker(3))
sim.await("an ISR without it", function() return #a:isr("durable", 0) == 2 end, "20s")
a:produce("available", 0, { { value = "on two" } })
a:produce("durable", 0, { { value = "on two" } })

sim.phase "It alone is left"
faults.shutdown { a:broker(1), a:broker(2) }
sim.await("no leader", function() return not a:leader("available", 0) end, "20s")
sim.await("their end", function() return not (a:broker(1):is_up() or a:broker(2):is_up()) end)
lag:heal()
sim.await("the stale leader", function() return a:leader("available", 0) == a:broker(3) end, "20s")
sim.expect_equal(a:leader("durable", 0), nil, "the leader of the durable topic")

sim.settle()
sim.expect_equal(unclean, { { "available", 3, "unclean" } }, "unclean elections")
sim.expect_equal(#a:read("available", 0), 1, "records of the available topic")
sim.expect_equal(#a:read("durable", 0), 2, "records of the durable topic")
sim.expect_equal(sim.measures().lost, 1, "records lost")
