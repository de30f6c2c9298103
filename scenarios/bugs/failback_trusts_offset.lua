-- KIP-1279: an unclean election at A replaces a record that B has mirrored, and B stops before it
-- notices. The failback must cut A's record, though it lies below the last mirrored offset.
local faults = require "mirrorsim.faults"
local story = require "lib.story"

local a = story.cluster({ 1, 2 }, { ["unclean.leader.election.enable"] = true }, story.IMPATIENT)
story.write(a, "shared")
story.stall(a:broker(2))
story.write(a, "mirrored")
local b, mirror = story.mirror_of(a)

local split = faults.partition(a, b)
local outage = faults.crash(a:broker(1))
story.await_leader(a:broker(2))
story.write(a, "replacement")
mirror:stop()
story.await_on_disk(b:broker(1), "shared mirrored")
split:heal()
outage:heal()

a:create_mirror("b-to-a", { source = b }):start()
story.expect_in_the_end(a, "shared mirrored")
