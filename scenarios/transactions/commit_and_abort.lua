-- Two producers, one in each flow, interleave their transactions. A read_committed reader stops at
-- the oldest open one, and then sees only what was committed.
local sim = require "mirrorsim"
local story = require "lib.story"

local a = story.cluster()
local older = a:transaction("older", { flow = 1 })
local newer = a:transaction("newer")
sim.expect_equal(newer.flow, 2, "the flow that the cluster's feature announces")

story.write(older, "first")
story.write(newer, "second")
newer:send_offsets("billing", "orders", 0, 1)
newer:commit()
sim.await("the offset", function()
  return a:committed("billing", "orders", 0) == 1
end)
sim.expect_equal(a:offsets("orders", 0).last_stable, 0, "the last stable offset")
sim.expect_equal(story.visible(a, 0), {}, "records behind an open transaction")
sim.expect_equal(#a:read("orders", 0), 2, "records for read_uncommitted")
older:abort()
story.expect_outcome(a, { "second" })

story.write(newer, "third")
story.write(older, "fourth")
newer:abort()
older:commit()
story.expect_outcome(a, { "second", "fourth" })
sim.expect_equal(older.producer_epoch, 0, "the older flow's epoch")
sim.expect_equal(newer.producer_epoch, 2, "version 2's epoch after two transactions")
