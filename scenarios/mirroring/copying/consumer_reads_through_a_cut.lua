-- Two groups on the end of a chain have read what the middle wrote. The middle fails back, and the
-- end replaces those records by more, of a lower epoch, before either notices. One is live and must
-- find the cut when it validates its position. The other commits its old position after the cut.
local sim = require "mirrorsim"
local faults = require "mirrorsim.faults"
local hazard = require "lib.hazard"
local story = require "lib.story"

local a, b, forward = story.pair()
local c = story.cluster "C"
story.write(a, "shared", 2)
story.follow(forward)
local chained = story.follow(story.mirror(b, c))
hazard.allow_cuts(c)
forward:stop()
story.write(b, "b", 2)
chained:await_caught_up()
local last_read = story.records(c)[4]
local live = sim.consumer_group("live", { cluster = c, topic = "orders", commit = "never" })
sim.await("the group to read it all", function() return live:status()[1].processed == 4 end)

local absence = faults.isolate(live:members()[1])
story.write(a, "a", 5)
story.follow(forward)
sim.await("C to refill", function() return story.values(c) == story.values(a) end)
sim.expect(story.records(c)[7].epoch < last_read.epoch, "the new records have a lower epoch")

c:commit("late", "orders", 0, last_read.offset + 1, last_read.epoch)
sim.expect_equal(c:committed("late", "orders", 0), 2, "the offset that was committed late")

absence:heal()
sim.await("the group to read on", function() return live:status()[1].processed >= 9 end)
sim.expect_equal(live:status()[1].truncations, 1, "the truncations that it found")
sim.expect_equal(sim.measures().skipped, 0, "records skipped")
