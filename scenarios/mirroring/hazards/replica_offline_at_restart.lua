-- B stops, writes "b30", and mirrors A's "a30 a30" again while one of its replicas is down. That
-- replica's epoch and log end fit the leader's, so only the recorded cut corrects it.
local hazard = require "lib.hazard"
local story = require "lib.story"

local _, b, mirror = story.pair { brokers = { 1, 2 } }
hazard.collide(story.follow(mirror))
local absent, outage = hazard.lose_follower(b)
story.follow(mirror)
story.expect_log(absent, "b30")
hazard.expect_lookalike(b, absent)

outage:heal()
story.expect_replicas(b, "a30 a30")
