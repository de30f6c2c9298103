-- The end of a chain refuses to drop its only record. Before the recovery, the middle also drops
-- what both had long deleted. The cut takes no more than the failure named, so the consent holds.
local sim = require "mirrorsim"
local faults = require "mirrorsim.faults"
local story = require "lib.story"

local a, b, forward = story.pair()
local c = story.cluster "C"
story.write(a, "old", 2)
story.follow(forward)
local chained = story.follow(story.mirror(b, c))
forward:stop()
story.write(b, "b", 1)
b:delete_records("orders", 0, 2)
sim.await("C to delete as much", function() return c:offsets("orders", 0).start == 2 end)
story.write(a, "a", 3)
a:delete_records("orders", 0, 2)
forward:start()
forward:await_caught_up()
story.await_final_failure(chained, "replaced offsets 2 to 3")

forward:stop()
b:delete_records("orders", 0)
local cuts = story.record("cut_recorded", { offset = 0 })
local split
sim.on("cut_recorded", { offset = 0 }, function() split = split or faults.partition(a, b) end)
forward:start()
sim.await("the middle to drop its log", function() return #cuts == 1 end)
chained:recover()
sim.await("the end to drop its log", function() return #cuts == 2 end)
sim.sleep "1s"
split:heal()
forward:await_caught_up()
chained:await_caught_up()
sim.expect_equal(story.values(c), "a1 a2 a3", "the records")
