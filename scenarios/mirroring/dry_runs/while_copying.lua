-- The log grows while a dry run compares it with the source's. What the mirror appends meanwhile is
-- shared too, and no sign that the source has lost anything.
local sim = require "mirrorsim"
local forecast = require "lib.forecast"
local story = require "lib.story"

local a, _, mirror = story.pair()
sim.producer { cluster = a, topic = "orders", rate = 200, linger = "5ms" }
story.follow(mirror)
for _ = 1, 5 do
  local move = mirror:promote { dry_run = true }
  sim.expect_equal(move.refusals, {}, "the refusals")
  forecast.expect(move.partitions, { { effect = "drain" } })
  local row = mirror:stop { dry_run = true }.partitions[1]
  sim.expect_equal(row.sharedOffset, row.destinationOffset, "the end of what is shared")
  sim.expect_equal(row.lostOffsets, row.sourceOffset - row.sharedOffset, "the loss")
end
