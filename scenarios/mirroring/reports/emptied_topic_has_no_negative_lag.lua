-- A group has consumed 100 records, which retention then deletes, before mirroring begins. With
-- MirrorMaker 2 the target ended at 0 and the group's lag was -100.
-- https://github.com/apache/kafka/pull/10644
local sim = require "mirrorsim"
local story = require "lib.story"

local a, b, mirror = story.pair {
  config = { ["log.retention.check.interval.ms"] = "2s" },
  topic_config = { ["retention.ms"] = "15s" },
}
story.write(a, "a", 100)
local billing = sim.consumer_group("billing", { cluster = a, topic = "orders" })
sim.await("a commit", function() return a:committed("billing", "orders", 0) == 100 end)
billing:stop()
sim.await("retention", function() return a:offsets("orders", 0).start == 100 end, "5m")

story.follow(mirror)
local committed = sim.await("a sync", function() return b:committed("billing", "orders", 0) end)
local offsets = b:offsets("orders", 0)
sim.expect_equal({ offsets.start, offsets.high_watermark }, { 100, 100 }, "B's log")
sim.expect_equal(committed, 100, "the group's offset")
sim.await("a lag of 0", function() return mirror:describe()[1].lag == 0 end, "5s")
