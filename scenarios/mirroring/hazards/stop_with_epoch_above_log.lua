-- B holds a batch of its very own leader epoch, which an unclean election at A takes away while one
-- of B's replicas is down. The leader's epoch is now above all of its empty log, but the stop must
-- raise it nonetheless: what B writes may not share an epoch with what was mirrored.
local sim = require "mirrorsim"
local faults = require "mirrorsim.faults"
local hazard = require "lib.hazard"
local story = require "lib.story"

local a, b, mirror = story.pair { brokers = { 2, 2 }, topic_config = hazard.UNCLEAN }
story.follow(mirror)
hazard.allow_cuts(b)
local doomed = a:leader("orders", 0)
local behind, lag = hazard.lose_follower(a)
b:bump_epoch("orders", 0, 30)
local bumps = faults.hold_message { api = "BumpLeaderEpochs", from = b }
story.write_at(a, "a", 30)
mirror:await_caught_up()
story.expect_replicas(b, "a30")
sim.expect_equal(b:leader_epoch("orders", 0), 30, "B's epoch")
bumps:heal()

local absent, outage = hazard.lose_follower(b)
faults.crash(doomed)
lag:heal()
hazard.await_leader(a, behind)
sim.await("B's leader to cut", function() return story.log(b:leader("orders", 0)) == "" end)
story.expect_log(absent, "a30")

sim.sleep "5s" -- for any other bump to land
local before = b:leader_epoch("orders", 0)
mirror:stop()
local epoch = b:leader_epoch("orders", 0)
sim.expect(epoch >= before + 10, "the stop raised the epoch")
story.write_at(b, "b", epoch)
outage:heal()
story.expect_replicas(b, "b" .. epoch)
