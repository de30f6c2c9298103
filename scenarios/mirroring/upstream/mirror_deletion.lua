-- A mirror can be deleted only once all its topics have stopped. They stay, a failback still copies
-- only the difference, and the name is free again.
local sim = require "mirrorsim"
local story = require "lib.story"

local a, b, mirror = story.pair()
a:create_topic("other", {})
story.write(a, "a", 3)
story.follow(mirror)
story.expect_refusal("has not stopped", function() mirror:delete() end)
mirror:stop { topics = "other" }
mirror:pause()
story.expect_refusal("orders has not stopped", function() mirror:delete() end)
story.write(a, "lost", 2)
mirror:stop()
mirror:delete()
story.expect_refusal("UNKNOWN_CLUSTER_MIRROR", function() mirror:delete() end)
story.expect_refusal("UNKNOWN_CLUSTER_MIRROR", function() mirror:start() end)
sim.await("an empty list of mirrors", function() return #b:mirrors() == 0 end, "1s")
story.write(b, "b", 1)

sim.phase "Failback"
local cuts = story.record("log_cut", { cluster = a, topic = "orders" })
story.follow(story.mirror(b, a)):stop()
sim.expect_equal({ cuts[1].previous, cuts[1].offset }, { 5, 3 }, "the cut")

sim.phase "The same name again"
story.write(a, "c", 1)
story.follow(story.mirror(a, b))
sim.expect_equal(story.values(b), "a1 a2 a3 b1 c1", "the records")
