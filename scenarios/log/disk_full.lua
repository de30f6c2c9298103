-- A leader's disk fills up, and later every disk, the metadata log's too. The brokers stop with a
-- line that names the cause, and come back when there is room. Nothing acknowledged is lost.
local sim = require "mirrorsim"
local faults = require "mirrorsim.faults"

local a = sim.cluster("A", { config = { ["log.segment.bytes"] = "16KiB" } })
a:create_topic("orders", { partitions = 3 })
sim.producer { cluster = a, topic = "orders", rate = 30 }
sim.consumer_group("billing", { cluster = a, topic = "orders" })
local stopped = {}
sim.on("fatal", {}, function(event)
  sim.expect(event.reason:find "No space left on device", "the cause in: " .. event.reason)
  stopped[event.node.id] = true
end)
sim.sleep "5s"

local leader = a:leader("orders", 0)
local full = faults.disk_full(leader)
sim.await("another leader", function() return (a:leader("orders", 0) or leader) ~= leader end)
a:produce("orders", 0, { { value = "while one disk is full" } })
sim.expect(stopped[leader.id], "the broker stopped")
full:heal()
sim.await("a full ISR", function() return #a:isr("orders", 0) == 3 end)

stopped = {}
faults.disk_full(a, { duration = "15s" })
a:create_topic "created"
sim.expect(next(stopped), "brokers stopped again")
a:produce("orders", 0, { { value = "when there is room again" } })
sim.settle()
sim.expect_equal(sim.measures().lost, 0, "acknowledged records lost")
