-- A stop appends an abort and then the producer reset, and a follower is slow to copy them. Until
-- the abort is committed its transaction is not stable, whatever the reset has forgotten.
local sim = require "mirrorsim"
local faults = require "mirrorsim.faults"
local story = require "lib.story"

local a, b, mirror = story.pair()
story.begin(a, "open")
story.follow(mirror)
local stall = faults.stall_replica(b:followers("orders", 0)[1], "orders", 0)
local stop = sim.spawn(mirror.stop, mirror)
sim.await("the abort and the reset", function() return b:offsets("orders", 0).log_end == 3 end)
local offsets = b:offsets("orders", 0)
sim.expect_equal({ offsets.last_stable, offsets.high_watermark }, { 0, 1 }, "the offsets meanwhile")
stall:heal()
stop:join()
sim.expect_equal(b:offsets("orders", 0).last_stable, 3, "the last stable offset afterwards")
