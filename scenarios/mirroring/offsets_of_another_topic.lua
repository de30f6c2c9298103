-- The source's topic is deleted and created again. Offsets committed on the new one say nothing of
-- the records that were mirrored, and copying them would make the group skip those.
local sim = require "mirrorsim"
local story = require "lib.story"

local a, b, mirror = story.pair { config = { ["mirror.metadata.refresh.interval.ms"] = "10s" } }
story.write(a, "old", 9)
a:commit("billing", "orders", 0, 2)
mirror:start()
sim.await("a sync", function() return b:committed("billing", "orders", 0) == 2 end)

a:delete_topic "orders"
a:create_topic("orders", { partitions = 1 })
story.write(a, "new", 8)
a:commit("billing", "orders", 0, 8)
sim.await("a failure for good", function() return mirror:describe()[1].retryAttempt == -1 end, "5m")
sim.sleep "30s"
mirror:stop()
sim.expect_equal(b:committed("billing", "orders", 0), 2, "the offset after the failover")
