-- A holds "a30 a30" and B, after a failover, "b30". One of A's replicas is down while A fails back
-- and cuts its log. Its epoch and log end fit the leader's, so only the recorded cut corrects it.
local hazard = require "lib.hazard"
local story = require "lib.story"

local a, b, forward = story.pair { brokers = { 2, 1 } }
hazard.collide(story.follow(forward))
local absent, outage = hazard.lose_follower(a)
story.follow(story.mirror(b, a))
story.expect_log(absent, "a30 a30")
hazard.expect_lookalike(a, absent)

outage:heal()
story.expect_replicas(a, "b30")
