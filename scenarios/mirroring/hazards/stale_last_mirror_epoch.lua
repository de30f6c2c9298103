-- B copies A's "a30 a30" and stops, noting how far it got. A then takes C's "b30" in their place,
-- and fails back from B. B's note still says that they share two offsets of epoch 30, and so do the
-- epochs. Only a comparison shows that they share nothing.
local sim = require "mirrorsim"
local hazard = require "lib.hazard"
local story = require "lib.story"

local a, b, into_b = story.pair { brokers = { 1, 1 } }
local c = story.cluster("C", { brokers = 1 })
story.follow(into_b)
hazard.collide(story.follow(story.mirror(a, c)))
into_b:await_caught_up()
local stops = story.record("mirror_state", { cluster = b, to = "STOPPING" })
into_b:stop()
sim.expect_equal(stops[1].offset, 2, "how far B had copied")
story.follow(story.mirror(c, a)):stop()
story.expect_log(a, "b30")
hazard.expect_lookalike(b, a)

story.follow(story.mirror(b, a))
story.expect_replicas(a, "a30 a30")
