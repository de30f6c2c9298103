-- B's leader is sent "a30 a30" while its own epoch is lower and its bump is held up. It goes down,
-- and the empty follower takes over, stops in epoch 30 and writes "b30". Had the first appended
-- before it checked the epoch, it would come back with a log that passes for the new leader's.
local sim = require "mirrorsim"
local faults = require "mirrorsim.faults"
local hazard = require "lib.hazard"
local story = require "lib.story"

local a, b, mirror = story.pair { brokers = { 1, 2 } }
story.follow(mirror)
local first, second = b:leader("orders", 0), b:followers("orders", 0)[1]
local stall = faults.stall_replica(second, "orders", 0)
local bumps = faults.hold_message { api = "BumpLeaderEpochs", from = first }
local fencings = story.record("mirror_state", { to = "EPOCH_FENCING" })
story.write_at(a, "a", 30)
story.write_at(a, "a", 30)
sim.await("the batch to arrive", function() return fencings[1] or story.log(first) ~= "" end)
sim.expect(b:leader_epoch("orders", 0) < 30, "the batch is ahead of B's epoch")
story.expect_log(first, "")

faults.partition(a, b)
local outage = faults.crash(first)
hazard.await_leader(b, second)
stall:heal()
bumps:heal()
hazard.stop_at(mirror, 30)
story.write_at(b, "b", 30)
outage:heal()
story.expect_replicas(b, "b30")
