-- Kafka 2.0 cannot validate a position, so a consumer reads on from it under the new leader.
local sim = require "mirrorsim"
local faults = require "mirrorsim.faults"

local a = sim.cluster("A", { version = "2.0" })
a:create_topic("orders", { partitions = 1 })
sim.producer { cluster = a, topic = "orders", rate = 10 }
local readers = sim.consumer_group("readers", { cluster = a, topic = "orders" })
sim.await("a first record", function() return readers:status()[1].processed > 0 end)
faults.elect(a, "orders", 0)
sim.sleep "5s"
sim.settle()
sim.expect_equal(readers:status()[1].processed, sim.measures().acked, "the records processed")
