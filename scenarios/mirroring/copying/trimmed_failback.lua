-- Failbacks of a topic whose head has been deleted. One record that both logs hold proves the
-- joint. With none, the old source may hold the only copy, and waits for the operator.
local sim = require "mirrorsim"
local story = require "lib.story"

local a, b, forward = story.pair()
story.write(a, "a", 3)
story.follow(forward):stop()
story.write(b, "b", 2)
b:delete_records("orders", 0, 2)

local cuts = story.record("log_cut", { cluster = a })
local back = story.follow(story.mirror(b, a))
sim.expect_equal({ cuts[1].previous, cuts[1].offset }, { 3, 3 }, "the first failback's cut")
sim.expect_equal(story.values(a), "a3 b1 b2", "the records, from the source's start on")

back:stop()
story.write(a, "c", 3)
local start = a:delete_records("orders", 0, a:offsets("orders", 0).high_watermark - 1)
forward:start()
story.await_final_failure(forward, "no records left to compare")
sim.expect_equal(story.values(b), "a3 b1 b2", "the records that are kept meanwhile")
forward:recover()
forward:await_caught_up()
story.expect_replicas(b, story.log(a))
sim.expect_equal(b:offsets("orders", 0).start, start, "the start after the rebuild")
sim.expect_equal(sim.measures().lost, 0, "records lost")
