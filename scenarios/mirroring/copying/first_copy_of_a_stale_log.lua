-- The end of a chain begins by copying a log that has missed a tombstone, and that log is then
-- rebuilt. Young as the copy is, it must not go on across the gap.
local sim = require "mirrorsim"
local keyed = require "lib.keyed"
local story = require "lib.story"

local a, b, first =
  story.pair { brokers = { 1, 1 }, config = keyed.BROKERS, topic_config = keyed.topic "30s" }
local c = story.cluster("C", { brokers = 1, config = keyed.BROKERS })
keyed.put(a, "gone=1 kept=1")
story.follow(first):pause()
keyed.put(a, "gone=")
sim.sleep "3s"
keyed.put(a, "later=1")
keyed.await_records(a, "kept=1 later=1")
first:resume()
story.await_final_failure(first, "delete.retention.ms")

local second = story.follow(story.mirror(b, c))
sim.link(a, b, { latency = "300ms" }) -- so that the end sees the middle empty
first:recover()
story.await_failure(second, "The source's log ends at offset 0")
story.await_final_failure(second, "delete.retention.ms")
second:recover()
second:await_caught_up()
sim.expect_equal(keyed.state(c), { kept = "1", later = "1" })
