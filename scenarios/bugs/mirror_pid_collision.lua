-- After the stop, the destination must know no mirrored producer. Where both clusters count their
-- ids from 0, it would take its own producer's first batch for a repeat of a mirrored one.
local sim = require "mirrorsim"
local story = require "lib.story"

local a = story.cluster { 1 }
story.write(a, "mirrored")
local b, mirror = story.mirror_of(a)
sim.expect_equal(#b:producers("orders", 0), 1, "mirrored producers")
mirror:stop()
local kept_ids = b:producers("orders", 0)
story.write(b, "own")
story.expect_in_the_end(b, "mirrored own")
sim.expect_equal(kept_ids, {}, "the producers after the stop")
