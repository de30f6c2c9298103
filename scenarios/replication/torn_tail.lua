-- One broker after another loses power under load. Each recovers what is left of its logs and
-- copies the rest again, and nothing acknowledged is lost.
local sim = require "mirrorsim"
local faults = require "mirrorsim.faults"

local a = sim.cluster("A", { config = { ["log.segment.bytes"] = "32KiB" } })
a:create_topic("orders", { partitions = 6 })
sim.producer { cluster = a, topic = "orders", rate = 200 }
sim.consumer_group("billing", { cluster = a, topic = "orders" })
local torn, shrinks = 0, 0
-- Counted, since a shrink can be over between two looks at the ISR.
sim.on("isr_shrank", { topic = "orders" }, function() shrinks = shrinks + 1 end)
sim.on("log_recovered", { topic = "orders" }, function() torn = torn + 1 end)

local function all_in_sync()
  for partition = 0, 5 do
    if #a:isr("orders", partition) < 3 then return false end
  end
  return true
end

local rounds = 0
while rounds < 3 or torn == 0 do
  rounds = rounds + 1
  sim.expect(rounds < 20, "a power loss tears a tail")
  sim.sleep(sim.random("2s", "10s"))
  local shrinks_before = shrinks
  faults.power_loss(sim.pick(a:brokers()), { duration = "1s" })
  sim.await("a shrink", function() return shrinks > shrinks_before end)
  sim.await("full ISRs", all_in_sync)
end
sim.expect_equal(sim.measures().lost, 0, "acknowledged records lost")
