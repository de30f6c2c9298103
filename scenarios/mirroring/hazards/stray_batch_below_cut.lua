-- After an unclean election A holds "a0", and a replica that is down holds "b30". B copies "a0",
-- stops in epoch 30 and writes "c30". The failback cuts A at offset 1, which would spare "b30", and
-- epoch 30 is in the leader's log again. So a cut also names the last epoch to keep.
local sim = require "mirrorsim"
local faults = require "mirrorsim.faults"
local hazard = require "lib.hazard"
local story = require "lib.story"

local a, b, forward = story.pair { brokers = { 2, 1 }, topic_config = hazard.UNCLEAN }
story.follow(forward)
local stray = a:followers("orders", 0)[1]
local split = faults.partition(a, b)
local outage = hazard.fork(a)()

-- B misses the bump that A's epoch calls for, and forgets that epoch in a restart.
local bumps = faults.hold_message { api = "BumpLeaderEpochs", from = b }
split:heal()
sim.await("B to copy", function() return story.log(b:broker(1)) == "a0" end)
split = faults.partition(a, b)
local epoch = b:leader_epoch("orders", 0)
faults.crash(b:broker(1), { duration = "1s" })
sim.await("a new epoch", function() return b:leader_epoch("orders", 0) > epoch end)
bumps:heal()
hazard.stop_at(forward, 30)
story.write_at(b, "c", 30)
split:heal()

local cuts = story.record("cut_recorded", { cluster = a })
story.follow(story.mirror(b, a))
sim.expect_equal(cuts[1].offset, 1, "the failback's cut")
hazard.expect_lookalike(a, stray)

outage:heal()
story.expect_replicas(a, "a0 c30")
