-- The end of a chain has deleted all its records, as its source did, one of an open transaction
-- among them. The source then fails back to a history that has others at those offsets. Though
-- there is nothing to compare, the end copies those, and the old transaction holds no reader up.
local sim = require "mirrorsim"
local story = require "lib.story"

local a, b, forward = story.pair()
local c = story.cluster "C"
story.follow(forward)
local chained = story.follow(story.mirror(b, c))
forward:stop()
story.begin(b, "open")
story.write(b, "b", 1)
local emptied_at = b:delete_records("orders", 0)
sim.await("C to be empty", function() return c:offsets("orders", 0).start == emptied_at end)

chained:pause()
story.write(a, "a", 5)
story.follow(forward)
chained:resume()
chained:await_caught_up()
sim.expect_equal(story.values(c), "a1 a2 a3 a4 a5", "the records")
sim.expect_equal(c:offsets("orders", 0).last_stable, 5, "the last stable offset")
