-- A deleted mirror stays deleted, and its topic detached, when every node starts from a snapshot.
local sim = require "mirrorsim"
local faults = require "mirrorsim.faults"
local story = require "lib.story"

local a, b, mirror = story.pair {
  config = { ["metadata.log.max.record.bytes.between.snapshots"] = 1 },
}
story.write(a, "a", 1)
story.follow(mirror):stop()
local snapshots = story.record("snapshot_written", { cluster = b })
mirror:delete()
sim.await("snapshots", function() return #snapshots >= 4 end)
sim.sleep "2s"

local loads = story.record("snapshot_loaded", { cluster = b })
faults.restart(b)
story.write(b, "b", 1)
sim.expect(#loads >= 4, "every node started from a snapshot")
sim.expect_equal(b:mirrors(), {}, "the mirrors")
sim.expect_equal(story.mirror(a, b):describe(), {}, "the partitions of a mirror of that name")
sim.expect_equal(story.values(b), "a1 b1", "the records")
