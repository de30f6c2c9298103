-- Cuts over the same offsets are kept apart. They outlast the replicas, the topic and the mirror,
-- and go when their own retention ends.
local sim = require "mirrorsim"
local salvage = require "lib.salvage"
local story = require "lib.story"

local a = story.cluster("A", { brokers = 1 })
local b = story.cluster("B", { brokers = 4, config = { ["mirror.salvage.retention.ms"] = "90s" } })
a:create_topic("orders")
story.write(a, "shared", 1)
local mirror = story.follow(story.mirror(a, b))
b:reassign("orders", 0, { 1, 2 })
for _, prefix in ipairs { "x", "y" } do
  mirror:stop()
  story.write(b, prefix, 2)
  story.follow(mirror)
end
local expected = { "x1 x2", "y1 y2" }
local rows = salvage.expect(mirror, expected)
sim.expect_equal(rows[1].firstOffset, rows[2].firstOffset, "where the cuts begin")

b:reassign("orders", 0, { 3, 4 })
salvage.expect(mirror, expected)
mirror:stop()
b:delete_topic "orders"
mirror:delete()
salvage.expect(mirror, expected)

local expired = story.record("salvage_expired", { cluster = b })
sim.await("both copies of both cuts to expire", function() return #expired == 4 end)
sim.expect(expired[1].time >= 90, "nothing expired early")
story.expect_refusal("UNKNOWN_CLUSTER_MIRROR", function() mirror:salvaged() end)
