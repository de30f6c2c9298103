-- KIP-1279: a mirror stops with a transaction open. No coordinator at the destination knows it, so
-- the stop must abort it, or readers of committed records would never get past it.
local faults = require "mirrorsim.faults"
local story = require "lib.story"

local a = story.cluster { 1 }
story.write(a:transaction "shop", "open")
local b, mirror = story.mirror_of(a)
story.await_on_disk(b:broker(1), "open")
faults.crash(a)
mirror:stop()
story.write(b, "own")
story.read_committed(b)
story.expect_in_the_end(b, "own")
