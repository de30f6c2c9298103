-- The source writes in an epoch far above the mirror's and deletes all of it uncopied. The mirror
-- jumps past records that it never holds, changes its leader, and then copies what comes next.
local sim = require "mirrorsim"
local faults = require "mirrorsim.faults"
local story = require "lib.story"

local a, b, mirror = story.pair()
story.follow(mirror)
local split = faults.partition(a, b)
story.write_at(a, "gone", 100)
a:delete_records("orders", 0)
local bumps = faults.hold_message { api = "BumpLeaderEpochs" }
split:heal()
sim.await("the jump", function() return b:offsets("orders", 0).start == 1 end)
story.await_isr(b)
faults.elect(b, "orders", 0, { to = b:followers("orders", 0)[1] })
sim.expect(b:leader_epoch("orders", 0) < 100, "the mirror's epoch is below the skipped record's")
bumps:heal()
story.write(a, "a", 1)
mirror:await_caught_up()
story.expect_replicas(b, "a1100")
