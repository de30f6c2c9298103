-- An unclean election takes away records that a consumer has read. It finds the point where the
-- logs part (KIP-320), so it misses none of the records that replace them.
local sim = require "mirrorsim"
local faults = require "mirrorsim.faults"

-- With a controller of its own, the ISR shrinks while the replica lags, whichever that is.
local a = sim.cluster("A", { brokers = 3, controllers = 1 })
a:create_topic("orders", { partitions = 1, config = { ["min.insync.replicas"] = 1 } })
local shop = sim.producer { cluster = a, topic = "orders", rate = 20, linger = "50ms" }
local billing = sim.consumer_group("billing", { cluster = a, topic = "orders" })
sim.await("records to be processed", function() return billing:status()[1].processed > 0 end, "1m")
local read_before = billing:status()[1].processed

sim.phase "An unclean election"
faults.unclean_election(a, "orders", 0)
sim.sleep "45s"
shop:stop()
sim.settle()

local measures = sim.measures()
sim.expect(measures.lost > 0, "the election lost records")
sim.expect(billing:status()[1].processed > #a:read("orders", 0), "the consumer had read some")
sim.expect_equal(measures.skipped, 0, "records skipped")
-- A batch that was read and lost before its acknowledgement is sent again, and read again.
sim.expect(measures.reprocessed < read_before, "it did not start again from the beginning")
