-- A broker sends its heartbeats by its own clock, however fast that runs.
local sim = require "mirrorsim"
local faults = require "mirrorsim.faults"
local loaded = require "lib.loaded"

local a = loaded.cluster { brokers = 3, controllers = 1 }
local broker = a:leader("orders", 0)

local function expect_heartbeats(count)
  local counter = faults.delay_message { api = "BrokerHeartbeat", from = broker, by = "1ms" }
  sim.sleep "16s"
  counter:heal()
  sim.expect(math.abs(counter:hits() - count) <= 1, counter:hits() .. " heartbeats, not " .. count)
end

for _, rate in ipairs { 1, -0.5 } do
  faults.clock_drift(broker, rate, { duration = "16s" })
  expect_heartbeats(8 * (1 + rate))
end
expect_heartbeats(8)
loaded.expect_no_loss()
