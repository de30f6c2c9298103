-- KIP-101: a follower enters a new epoch before it has heard that its last record is committed.
-- Then it has to lead.
local sim = require "mirrorsim"
local faults = require "mirrorsim.faults"
local story = require "lib.story"

local a = story.cluster { 1, 2 }
story.write(a, "kept")
story.stall(a:broker(2))
a:bump_epoch("orders", 0, 1)
sim.sleep "1s"
faults.crash(a:broker(1))
story.await_leader(a:broker(2))
story.expect_in_the_end(a, "kept")
