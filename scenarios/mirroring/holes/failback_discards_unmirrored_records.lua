-- A acknowledges records that never reach B. They stay on A through the failover and the creation
-- of the reverse mirror. Its start discards them and nothing else, and they count as lost.
local sim = require "mirrorsim"
local faults = require "mirrorsim.faults"
local story = require "lib.story"

local a, b, forward = story.pair()
story.write(a, "a", 2)
story.follow(forward)
local split = faults.partition(a, b)
story.write(a, "early", 1)
sim.sleep "10s"
story.write(a, "late", 1)
forward:stop()
story.write(b, "b", 1)
split:heal()

local back = story.mirror(b, a)
sim.sleep "2m"
sim.expect_equal(story.values(a), "a1 a2 early1 late1", "A before the start")
story.follow(back)
sim.expect_equal(story.values(a), "a1 a2 b1", "A after the start")
local measures = sim.measures()
sim.expect_equal({ measures.lost, measures.lost_by_cause.unmirrored }, { 2, 2 }, "records lost")
sim.expect(measures.rpo_seconds >= 10, "the recovery point spans both")
