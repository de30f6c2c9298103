-- The topic moves to B, and back to A without a mirror behind it. B's metadata still says that it
-- was promoted, but a promotion there must not claim to have moved what A has taken since.
local sim = require "mirrorsim"
local story = require "lib.story"

local a, b, mirror = story.pair { brokers = { 1, 1 } }
story.follow(mirror):reverse():promote()
story.write(a, "back", 1)
story.expect_refusal("to take it back", function() mirror:promote() end)

story.follow(mirror):promote()
story.write(b, "moved", 1)
sim.expect_equal(story.values(b), "back1 moved1", "the records of B")
