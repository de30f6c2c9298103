-- B and C, down a chain, hold "b30" when an unclean election leaves A with "a0". B's leader cuts.
-- Its other replica and C then ask where epoch 30 ends, in a log that has only epoch 0. The answer
-- "undefined" could stall them for as long as nothing is written, and would reset consumers.
local sim = require "mirrorsim"
local faults = require "mirrorsim.faults"
local hazard = require "lib.hazard"
local story = require "lib.story"

local a, b, into_b = story.pair { brokers = { 2, 2 }, topic_config = hazard.UNCLEAN }
local c = story.cluster("C", { brokers = 1 })
story.follow(into_b)
local into_c = story.follow(story.mirror(b, c))
hazard.allow_cuts(b)
hazard.allow_cuts(c)
local elect_stale_replica = hazard.fork(a)
into_b:await_caught_up()
into_c:await_caught_up()
story.expect_replicas(b, "b30")

local split = faults.partition(b, c)
local absent, outage = hazard.lose_follower(b)
elect_stale_replica()
sim.await("B's leader to cut", function() return story.log(b:leader("orders", 0)) ~= "b30" end)
story.expect_log(absent, "b30")
outage:heal()
into_b:await_caught_up()
story.expect_replicas(b, "a0")
story.expect_log(c, "b30")
sim.expect_equal(b:epoch_end("orders", 0, 31), { epoch = 0, offset = 1 }, "B's answer")
-- Whoever has read "b30" has yet to read "a0".
sim.expect_equal(b:epoch_end("orders", 0, 30), { epoch = 0, offset = 0 }, "that for the cut epoch")

split:heal()
sim.await("C to follow", function() return story.log(c:broker(1)) == "a0" end)
into_c:await_caught_up()
