-- Chaos with the kinds that it draws only when asked, and that lose nothing.
local sim = require "mirrorsim"
local faults = require "mirrorsim.faults"
local loaded = require "lib.loaded"

local a = loaded.cluster { brokers = 4 }
local shrinks = 0
sim.on("isr_shrank", {}, function() shrinks = shrinks + 1 end)
local chaos = faults.chaos {
  intensity = 3,
  only = {
    "pause", "slow_disk", "disk_full", "disk_errors", "failing_sync", "hold_message",
    "delay_message", "drop_response", "slow_link", "flap", "reset_connections", "bridge", "ring",
    "clock_jump", "clock_drift",
  },
}
sim.sleep "40s"
sim.await("an ISR to shrink", function() return shrinks > 0 end, "10m")
chaos:heal()
loaded.await_isr(a, 3)
loaded.expect_no_loss()
