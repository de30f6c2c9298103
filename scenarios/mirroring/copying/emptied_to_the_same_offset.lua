-- The end of a chain has deleted all its records. Its source fails back to another history, whose
-- log happens to start just where that one ends. A transaction of the old holds no reader up.
local sim = require "mirrorsim"
local story = require "lib.story"

local a, b, forward = story.pair()
local c = story.cluster "C"
story.follow(forward)
local chained = story.follow(story.mirror(b, c))
forward:stop()
if sim.param("transaction", sim.pick { true, false }) then story.begin(b, "open") end
story.write(b, "b", 2)
chained:await_caught_up()
local emptied_at = b:delete_records("orders", 0)
sim.await("C to be empty", function() return c:offsets("orders", 0).start == emptied_at end)

chained:pause()
story.write(a, "gone", emptied_at)
story.write(a, "a", 2)
a:delete_records("orders", 0, emptied_at)
story.follow(forward)
sim.expect_equal(b:offsets("orders", 0).start, c:offsets("orders", 0).log_end, "the source's start")
chained:resume()
chained:await_caught_up()
sim.expect_equal(story.committed_values(c), "a1 a2", "the committed records")
sim.expect_equal(c:offsets("orders", 0).last_stable, emptied_at + 2, "the last stable offset")
