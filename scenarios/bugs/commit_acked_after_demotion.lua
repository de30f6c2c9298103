-- KAFKA-20634: a coordinator is demoted with a commit that only it holds. Its successor's records
-- take that place and are committed, which says nothing of the commit.
local sim = require "mirrorsim"
local faults = require "mirrorsim.faults"
local story = require "lib.story"

local OFFSETS = "__consumer_offsets"
local a = story.cluster({ 1, 2 }, nil, { ["offsets.topic.num.partitions"] = 1 })
sim.consumer_group("billing", { cluster = a, topic = "orders", commit = "sync" })
story.write(a, "first")
sim.await("a commit", function() return a:committed("billing", "orders", 0) == 1 end)
local first, second = a:leader(OFFSETS, 0), a:followers(OFFSETS, 0)[1]
local has_dropped_commit = false
sim.on("log_truncated", { topic = OFFSETS, node = first }, function() has_dropped_commit = true end)

faults.stall_replica(second, OFFSETS, 0)
story.write(a, "second")
sim.sleep "1s"
faults.elect(a, OFFSETS, 0, { to = second })
a:commit("audit", "orders", 0, 1)
a:commit("audit", "orders", 0, 2)
sim.expect(has_dropped_commit, "the first coordinator to drop the commit")
sim.await("its repeat", function() return a:committed("billing", "orders", 0) == 2 end)
