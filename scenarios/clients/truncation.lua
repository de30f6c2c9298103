-- An unclean election takes away records that a consumer has read. It finds the point where the
-- logs part (KIP-320), so it misses none of the records that replace them.
local sim = require "mirrorsim"
local faults = require "mirrorsim.faults"

local a = sim.cluster("A", { brokers = 3 })
a:create_topic("orders", { partitions = 1, config = { ["min.insync.replicas"] = 1 } })
local shop = sim.producer { cluster = a, topic = "orders", rate = 20, linger = "50ms" }
local billing = sim.consumer_group("billing", { cluster = a, topic = "orders" })
sim.await("records to be processed", function() return billing:status()[1].processed > 0 end, "1m")

sim.phase "An unclean election"
faults.unclean_election(a, "orders", 0)
sim.sleep "45s"
shop:stop()
sim.settle()

local measures = sim.measures()
sim.expect(measures.lost > 0, "the election lost records")
sim.expect(billing:status()[1].processed > #a:read("orders", 0), "the consumer had read some")
sim.expect_equal(measures.skipped, 0, "records skipped")
sim.expect_equal(measures.reprocessed, 0, "records processed twice, as after a reset")
