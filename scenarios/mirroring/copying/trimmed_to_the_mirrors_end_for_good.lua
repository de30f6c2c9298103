-- The source goes over to another history, and deletes all of it, exactly up to where the mirror's
-- log ends. Nothing follows, so both logs stay empty.
local sim = require "mirrorsim"
local story = require "lib.story"

local a, b, forward = story.pair()
local c = story.cluster "C"
story.follow(forward)
local chained = story.follow(story.mirror(b, c))
forward:stop()
story.write(b, "b", 2)
chained:await_caught_up()
chained:pause()
local log_end = c:offsets("orders", 0).log_end

story.write_at(a, "gone", b:leader_epoch("orders", 0))
story.write(a, "gone", log_end - 1)
story.follow(forward)
a:delete_records("orders", 0, log_end)
sim.await("B to delete as much", function() return b:offsets("orders", 0).start == log_end end)

chained:resume()
sim.settle()
sim.expect_equal(c:offsets("orders", 0).start, log_end, "the start of the log on C")
