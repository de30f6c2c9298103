-- B's mirror is deleted after the failover, and with it the note of how far it had copied. The
-- failback finds that place by comparison, where upstream would copy everything again.
local sim = require "mirrorsim"
local story = require "lib.story"

local a, b, forward = story.pair()
story.write(a, "a", 5)
story.follow(forward):stop()
story.write(a, "lost", 2)
story.write(b, "b", 2)
forward:delete()
sim.expect_equal(b:mirrors(), {}, "B's mirrors")

local cuts = story.record("log_cut", { node = a:leader("orders", 0) })
story.follow(story.mirror(b, a))
sim.expect_equal({ cuts[1].previous, cuts[1].offset }, { 7, 5 }, "the cut")
sim.expect_equal(story.values(a), "a1 a2 a3 a4 a5 b1 b2", "the records")
