-- The destination is lost while it waits for a transaction. The fence outlasts a snapshot and a
-- restart of the source, whose operator then releases it.
local sim = require "mirrorsim"
local faults = require "mirrorsim.faults"
local story = require "lib.story"

local config = { ["metadata.log.max.record.bytes.between.snapshots"] = 256 }
local a, b, mirror = story.pair { brokers = { 1, 1 }, config = config }
story.follow(mirror)
local open = story.begin(a, "open")
story.expect_refusal("orders-0 to end its open transactions", function()
  mirror:promote { timeout = "5s" }
end)
faults.crash(b)

local snapshots = story.record("snapshot_written", { cluster = a })
for i = 1, 4 do
  a:create_topic("filler-" .. i, { partitions = 4 })
end
sim.await("a snapshot", function() return #snapshots > 0 end)
faults.restart(a)
story.expect_refusal("has fenced it", function() story.write(a, "fenced", 1) end)
local hold = a:holds()[1]
sim.expect_equal({ hold.topic, hold.kind, hold.mirror }, { "orders", "fence", "a-to-b" }, "hold")
a:release_holds { mirror = "a-to-b", topics = { "orders" } }
sim.await("a write", function() return pcall(story.write, a, "released", 1) end)
open:abort()

sim.phase "It comes back, and its promotion cannot go on under the old fence"
faults.heal()
story.expect_refusal("Abort, and promote again", function()
  mirror:promote { topics = "orders" }
end)
mirror:promote { abort = true }
mirror:promote()
sim.expect_equal(story.committed_values(b), "released1", "the records of B")
