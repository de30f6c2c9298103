-- In a bridge and in a ring, a leader keeps just the followers that it still reaches.
local sim = require "mirrorsim"
local faults = require "mirrorsim.faults"
local loaded = require "lib.loaded"

local a = loaded.cluster {
  brokers = 5,
  controllers = 1,
  config = { ["replica.lag.time.max.ms"] = "3s" },
}
local brokers = a:brokers()
a:create_topic("wide", { partitions = 1, replicas = 5 })
faults.elect(a, "wide", 0, { to = brokers[1] })
sim.producer { cluster = a, topic = "wide", rate = 5 }

local function await_isr(...)
  local wanted = { ... }
  sim.await("an ISR of brokers " .. table.concat(wanted, ", "), function()
    local isr, found = a:isr("wide", 0), 0
    for _, member in ipairs(isr) do
      for _, position in ipairs(wanted) do
        found = found + (member == brokers[position] and 1 or 0)
      end
    end
    return #isr == #wanted and found == #wanted
  end)
end

local bridge = faults.bridge(brokers)
await_isr(1, 2, 3)
bridge:heal()
await_isr(1, 2, 3, 4, 5)
local ring = faults.ring(brokers)
await_isr(1, 2, 5)
sim.expect(bridge:hits() > 0 and ring:hits() > 0, "deliveries stall")
loaded.expect_no_loss()
