-- Hole 14: an unclean election at the source loses records that were mirrored, and the unclean
-- option is off. Upstream cuts them, though consumers have read them, and fails afterwards.
-- Here the mirror fails first and keeps them, whether the source stays shorter or replaces them.
-- It copies no group offsets meanwhile, and cuts when it is recovered.
local sim = require "mirrorsim"
local faults = require "mirrorsim.faults"
local story = require "lib.story"

local a, b, mirror = story.pair { config = { ["mirror.metadata.refresh.interval.ms"] = "5s" } }
story.write(a, "a", 2)
story.follow(mirror)

story.lose_mirrored(mirror, 2)
story.await_final_failure(mirror, "lost offsets 2 to 3")
a:commit("billing", "orders", 0, 1)
faults.crash(b:leader("orders", 0), { duration = "15s" })
sim.sleep "30s"
sim.expect_equal(mirror:describe()[1].state, "FAILED", "the state under another leader")
sim.expect_equal(story.values(b), "a1 a2 doomed1 doomed2", "the records kept")
sim.expect_equal(b:committed("billing", "orders", 0), nil, "the group's offset meanwhile")
mirror:recover()
mirror:await_caught_up()
sim.expect_equal(story.values(b), "a1 a2", "the records after the recovery")
sim.await("the group's offset", function() return b:committed("billing", "orders", 0) == 1 end)

story.lose_mirrored(mirror, 2, function() mirror:pause() end)
story.write(a, "new", 3)
mirror:resume()
story.await_final_failure(mirror, "replaced offsets 2 to 3")
sim.expect_equal(story.values(b), "a1 a2 doomed1 doomed2", "the records kept")
mirror:recover()
mirror:await_caught_up()
sim.expect_equal(story.values(b), "a1 a2 new1 new2 new3", "the records after the second recovery")
