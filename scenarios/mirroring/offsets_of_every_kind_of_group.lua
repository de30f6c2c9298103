-- Offsets are copied for groups of both protocols and for many groups, but not those of an open
-- transaction. They outlast their retention here while the source is gone.
local sim = require "mirrorsim"
local faults = require "mirrorsim.faults"
local story = require "lib.story"
local sync = require "lib.sync"

local a, b, mirror = story.pair { brokers = { 2, 1 }, config = {
  ["mirror.metadata.refresh.interval.ms"] = "10s", ["offsets.retention.minutes"] = 2,
  ["offsets.retention.check.interval.ms"] = "10s",
} }
story.write(a, "a", 4)
story.follow(mirror)
local groups = {}
for i, protocol in ipairs { "classic", "consumer" } do
  groups[i] = sim.consumer_group(protocol, { cluster = a, topic = "orders", protocol = protocol })
end
local count = sim.param("groups", 20)
for i = 1, count do
  a:commit("idle-" .. i, "orders", 0, i % 5)
end
a:commit("exact", "orders", 0, 1)
local transaction = a:transaction "copier"
transaction:send_offsets("exact", "orders", 0, 3)
sync.await_offset(b, "classic", 4)
sync.await_offset(b, "consumer", 4)
sync.await_offset(b, "exact", 1)
transaction:commit()
sync.await_offset(b, "exact", 3)

groups[1]:stop()
groups[2]:stop()
faults.power_loss(a)
sim.sleep "3m"
mirror:stop()
sim.sleep "30s"
for i = 1, count do
  sim.expect_equal(b:committed("idle-" .. i, "orders", 0), i % 5, "an offset after the failover")
end
sim.sleep "2m"
sim.expect_equal(b:committed("exact", "orders", 0), nil, "an offset whose time is up")
