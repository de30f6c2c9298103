-- Hole 11: the source's log start passes the destination's high watermark. Upstream throws on
-- raising its own start, and fails. Here the start follows as soon as that much is committed,
-- although the source has nothing more to say.
local sim = require "mirrorsim"
local faults = require "mirrorsim.faults"
local story = require "lib.story"

local a, b, mirror = story.pair()
story.write(a, "a", 1)
story.follow(mirror)
local failures = story.record("mirror_state", { to = "FAILED" })
local stall = faults.stall_replica(b:followers("orders", 0)[1], "orders", 0)
story.write(a, "held", 4)
sim.await("the leader's copy", function() return b:offsets("orders", 0).log_end == 5 end)
a:delete_records("orders", 0, 4)
sim.sleep "3s"
local offsets = b:offsets("orders", 0)
sim.expect(offsets.high_watermark < 4, "the source's start is above the high watermark")
sim.expect_equal(offsets.start, offsets.high_watermark, "the start meanwhile")

stall:heal()
sim.await("the start to follow", function() return b:offsets("orders", 0).start == 4 end, "5s")
sim.expect_equal(story.values(b), "held4", "the records")
sim.expect_equal(#failures, 0, "failures")
