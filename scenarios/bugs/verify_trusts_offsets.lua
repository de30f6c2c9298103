-- While the mirror is paused, an unclean election at A replaces a record that B has copied. Both
-- logs then have one batch at each offset, and only their contents tell them apart.
local faults = require "mirrorsim.faults"
local story = require "lib.story"

local a = story.cluster({ 1, 2 }, { ["unclean.leader.election.enable"] = true }, story.IMPATIENT)
story.write(a, "shared")
story.stall(a:broker(2))
story.write(a, "mirrored")
local _, mirror = story.mirror_of(a)
mirror:pause()

local outage = faults.crash(a:broker(1))
story.await_leader(a:broker(2))
story.write(a, "replacement")
outage:heal()
story.await_isr(a, 2)
mirror:verify()
mirror:stop()
