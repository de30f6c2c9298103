-- An unclean election takes away records that workers have finished. Under each protocol the
-- consumer moves back to where the logs part (KIP-320), and misses none that replace them.
local sim = require "mirrorsim"
local faults = require "mirrorsim.faults"
local group = require "lib.group"

local a = sim.cluster("A", { brokers = 3, controllers = 1 })
a:create_topic("orders", { partitions = 1, config = { ["min.insync.replicas"] = 1 } })
local shop = sim.producer { cluster = a, topic = "orders", rate = 10, linger = "200ms" }
local groups = {}
group.for_each_protocol(function(protocol)
  local options = { cluster = a, protocol = protocol, workers = 10, processing_time = "200ms" }
  groups[protocol] = group.start(protocol, options)
  sim.await("records", function() return groups[protocol]:status()[1].processed > 0 end, "1m")
end)

faults.unclean_election(a, "orders", 0)
sim.sleep "45s"
shop:stop()
sim.settle()

sim.expect(sim.measures().lost > 0, "the election lost records")
for protocol, consumers in pairs(groups) do
  sim.expect(consumers:status()[1].truncations > 0, "it moved back under " .. protocol)
end
sim.expect_equal(sim.measures().skipped, 0, "records skipped")
