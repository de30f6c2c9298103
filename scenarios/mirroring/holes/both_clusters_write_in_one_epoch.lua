-- After a failover both clusters write in epoch 30, behind records that they share. The epochs show
-- no divergence, and the failback must still cut exactly where the two part.
local sim = require "mirrorsim"
local hazard = require "lib.hazard"
local story = require "lib.story"

local a, b, forward = story.pair()
story.write_at(a, "shared", 0)
hazard.collide(story.follow(forward))
story.expect_log(a, "shared0 a30 a30")
hazard.expect_lookalike(b, a)

local cuts = story.record("cut_recorded", { cluster = a })
story.follow(story.mirror(b, a))
sim.expect_equal(cuts[1].offset, 1, "the failback's cut")
story.expect_replicas(a, "shared0 b30")
