-- A link that comes and goes holds writes up in each period, and lets them pass between.
local sim = require "mirrorsim"
local faults = require "mirrorsim.faults"
local loaded = require "lib.loaded"

local a = loaded.cluster()
local leader, followers = a:leader("orders", 0), a:followers("orders", 0)
local flap = faults.flap(leader, followers, { period = "1s" })
local began = sim.now()
for period = 0, 3 do
  sim.sleep(began + period + 0.1 - sim.now())
  local seconds = loaded.write_seconds(a)
  sim.expect(seconds > 0.35 and seconds < 0.85, "a write waits for the link: " .. seconds)
end
sim.expect(flap:hits() >= 4, "deliveries stall")
loaded.expect_no_loss()
