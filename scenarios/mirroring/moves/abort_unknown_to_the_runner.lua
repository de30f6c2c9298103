-- The source hears of an abort before the broker that runs the promotion does. That must still say
-- that it was aborted, and not that the source's operator has released the fence.
local sim = require "mirrorsim"
local faults = require "mirrorsim.faults"
local story = require "lib.story"

local a, b, mirror = story.pair { brokers = { 1, 3 } }
story.follow(mirror)
local open = story.begin(a, "open")
local runner
sim.on("promotion_step", { to = "DRAIN" }, function(event) runner = event.node end)
local promotion = sim.spawn(pcall, mirror.promote, mirror)
sim.await("the drain", function() return runner end)
local stale = faults.hold_message { api = "Fetch", from = runner, to = b:controller() }
sim.sleep "1s" -- for the fetch that was waiting at the controller to return
local abort = sim.spawn(mirror.promote, mirror, { abort = true })
sim.sleep "2s"
stale:heal()
abort:join()
local _, message = promotion:join()
sim.expect(tostring(message):find "was aborted" ~= nil, tostring(message))
open:abort()
