-- C mirrors B and holds "b30". While C is cut off, B drops that for A's "a30 a30". C's next fetch
-- would show no divergence. It must compare, cut, and begin a new epoch for what replaces the cut.
local sim = require "mirrorsim"
local faults = require "mirrorsim.faults"
local hazard = require "lib.hazard"
local story = require "lib.story"

local _, b, into_b = story.pair { brokers = { 1, 1 } }
local c = story.cluster("C", { brokers = 2 })
hazard.collide(story.follow(into_b))
local into_c = story.follow(story.mirror(b, c))
hazard.allow_cuts(c)
local split = faults.partition(b, c)
story.follow(into_b)
story.expect_log(c, "b30")
hazard.expect_lookalike(b, c)

local epoch = c:leader_epoch("orders", 0)
local cuts = story.record("cut_recorded", { cluster = c, offset = 0 })
split:heal()
sim.await("C to cut", function() return cuts[1] end)
sim.expect(cuts[1].epoch > epoch, "the cut began an epoch")
into_c:await_caught_up()
story.expect_replicas(c, "a30 a30")
