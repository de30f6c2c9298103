-- Excluded topic configs stay local, as do those that are about the cluster. The others follow.
local sim = require "mirrorsim"
local story = require "lib.story"
local sync = require "lib.sync"

local a, b, mirror = sync.pair { ["topic.properties.exclude"] = "retention\\..*" }
a:alter_topic("orders", {
  ["retention.ms"] = 123456789, ["segment.ms"] = 7777777, ["min.insync.replicas"] = 7,
  ["message.timestamp.type"] = "LogAppendTime", ["unclean.leader.election.enable"] = true,
})
story.follow(mirror)
local config = b:topic_config "orders"
sim.expect_equal(config["segment.ms"], "7777777", "a config that came with the topic")
sim.expect_equal(config["retention.ms"], "604800000", "an excluded config")
sim.expect(config["min.insync.replicas"] ~= "7", "min.insync.replicas stays local")
sim.expect_equal(config["message.timestamp.type"], "CreateTime", "the timestamp type")
sim.expect_equal(config["unclean.leader.election.enable"], "false", "the election rule")

b:alter_topic("orders", { ["retention.ms"] = 999999999 })
a:alter_topic("orders", { ["segment.ms"] = 8888888 })
sync.await_config(b, "segment.ms", "8888888")
sim.expect_equal(b:topic_config("orders")["retention.ms"], "999999999", "the local value")
