-- One cluster lives through every fault that Kafka promises to survive, and loses nothing.
local sim = require "mirrorsim"
local faults = require "mirrorsim.faults"

local a = sim.cluster("A", { brokers = sim.param("brokers", 3) })
a:create_topic("orders", { partitions = 4 })
sim.producer { cluster = a, topic = "orders", rate = 50, keys = 20 }
sim.consumer_group("billing", { cluster = a, topic = "orders", members = 2 })

faults.chaos { duration = sim.param("duration", "90s"), only = { "crash", "partition", "isolate" } }

sim.settle()
local measures = sim.measures()
sim.expect(measures.acked > 0, "records were acknowledged")
sim.expect_equal(measures.lost, 0, "acknowledged records lost")
sim.expect_equal(measures.skipped, 0, "records that billing skipped")
