-- Connections are reset again and again. Each time there are new ones to reset.
local sim = require "mirrorsim"
local faults = require "mirrorsim.faults"
local loaded = require "lib.loaded"

local a = loaded.cluster()
for _ = 1, 8 do
  local reset = faults.reset_connections(a)
  sim.expect(reset:hits() >= 3, "connections are reset")
  sim.expect_equal(faults.reset_connections(a):hits(), 0, "connections left open")
  sim.sleep(sim.random("1s", "2s"))
end
loaded.expect_no_loss()
