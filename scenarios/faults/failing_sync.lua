-- A broker whose syncs fail stops, and rejoins once they work again.
local sim = require "mirrorsim"
local faults = require "mirrorsim.faults"
local loaded = require "lib.loaded"

local a = loaded.cluster()
local victim, reason = a:leader("orders", 0), nil
sim.on("fatal", {}, function(event) reason = event.reason end)
local fault = faults.failing_sync(victim)
a:create_topic("more")
sim.await("the broker to stop", function() return reason ~= nil end)
sim.expect(tostring(reason):find "Input/output error", "the cause in: " .. tostring(reason))
sim.expect(fault:hits() > 0, "syncs fail")
fault:heal()
loaded.await_isr(a, 3)
loaded.expect_no_loss()
