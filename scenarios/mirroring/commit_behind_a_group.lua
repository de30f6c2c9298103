-- A stop aborts an open transaction, and a group reads past it. A second start takes the source's
-- commit in place of that abort, so the group must go back to the transaction's first record.
local sim = require "mirrorsim"
local faults = require "mirrorsim.faults"
local story = require "lib.story"

local a, b, mirror = story.pair {
  brokers = { 1, 1 }, config = { ["metadata.log.max.record.bytes.between.snapshots"] = 1 },
}
story.write(a, "before", 1)
local transaction = story.begin(a, "late")
story.write(a, "a", 1)
story.follow(mirror):stop()
local options = { cluster = b, topic = "orders", isolation = "read_committed", commit = "sync" }
local group = sim.consumer_group("readers", options)
sim.await("the group to pass the abort", function() return group:status()[1].processed == 2 end)
group:stop()

transaction:commit()
story.write(a, "more", 1)
story.follow(mirror):stop()
faults.restart(b) -- from a snapshot
sim.expect_equal(story.committed_values(b), "before1 late a1 more1")
sim.expect_equal(b:committed("readers", "orders", 0), 1, "the group's offset")
group = sim.consumer_group("readers", options)
sim.settle()
sim.expect_equal(group:status()[1].processed, 3, "the records from the transaction on")
