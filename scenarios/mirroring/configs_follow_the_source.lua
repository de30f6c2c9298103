-- An override that the source removes goes here too, while local ones stay. The source's defaults
-- become overrides only where this cluster's would delete what the source keeps.
local sim = require "mirrorsim"
local story = require "lib.story"
local sync = require "lib.sync"

local a = story.cluster("A", { brokers = 1, config = { ["log.retention.ms"] = -1 } })
local b = story.cluster("B", { brokers = 1, config = {
  ["mirror.metadata.refresh.interval.ms"] = "2s", ["log.retention.ms"] = "5s",
  ["log.retention.check.interval.ms"] = "1s", ["log.cleanup.policy"] = "compact,delete",
  ["log.cleaner.delete.retention.ms"] = 999999999,
} })
a:create_topic("orders", { config = { ["segment.ms"] = 7777777, ["retention.ms"] = 88888888 } })
story.write(a, "a", 2)
story.follow(story.mirror(a, b))
local config = b:topic_config "orders"
sim.expect_equal(config["cleanup.policy"], "delete", "the source's default policy")
sim.expect_equal(config["delete.retention.ms"], "999999999", "a default here that keeps more")
b:alter_topic("orders", { ["max.message.bytes"] = 5000, ["retention.bytes"] = 1 << 40 })
sync.restart(b)

a:alter_topic("orders", {}, { delete = { "segment.ms", "retention.ms" } })
sync.await_config(b, "segment.ms", "604800000")
sync.await_config(b, "retention.ms", "-1")
sync.let_refresh()
config = b:topic_config "orders"
sim.expect_equal(config["max.message.bytes"], "5000", "a local override")
sim.expect_equal(config["retention.bytes"], tostring(1 << 40), "a local limit")
sim.expect_equal(story.values(b), "a1 a2", "records older than the default here")
