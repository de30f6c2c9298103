-- B stops, takes writes, and mirrors A again. A has no mirror of B, and so no last mirror epoch to
-- give, for which upstream would erase B's whole log. Only B's own writes may go.
local sim = require "mirrorsim"
local story = require "lib.story"

local a, b, mirror = story.pair()
story.write(a, "a", 5)
story.follow(mirror):stop()
story.write(b, "b", 2)
story.write(a, "later", 1)
sim.expect_equal(a:mirrors(), {}, "A's mirrors")

local cuts = story.record("log_cut", { node = b:leader("orders", 0) })
story.follow(mirror)
sim.expect_equal({ cuts[1].previous, cuts[1].offset }, { 8, 5 }, "the cut")
sim.expect_equal(story.values(b), "a1 a2 a3 a4 a5 later1", "the records")
sim.expect_equal(sim.measures().lost_by_cause.failback_cut, 2, "records lost to the cut")
