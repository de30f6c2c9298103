-- Wipes and torn writes at random. The checkers excuse only what these explain.
local sim = require "mirrorsim"
local faults = require "mirrorsim.faults"
local loaded = require "lib.loaded"

local a = loaded.cluster { brokers = 3, controllers = 3 }
local shrinks = 0
sim.on("isr_shrank", {}, function() shrinks = shrinks + 1 end)
faults.chaos { duration = "40s", targets = a:brokers(), only = { "wipe", "torn_write" } }
sim.await("an ISR to shrink", function() return shrinks > 0 end)
loaded.await_isr(a, 3)
