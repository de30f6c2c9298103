-- The failover comes between a transaction's record and its commit. The failback then cuts nothing
-- but the marker, and the stop's abort takes its place.
local sim = require "mirrorsim"
local salvage = require "lib.salvage"
local story = require "lib.story"

local a, b, mirror = story.pair()
local transaction = story.begin(a, "paid")
story.follow(mirror)
salvage.strand(mirror, function()
  transaction:commit()
  story.await_stable(a)
end)
local back = story.follow(story.mirror(b, a))
sim.expect_equal(story.committed_values(a), "", "the committed values")
local row = salvage.expect(back, { "paid:committed" })[1]
sim.expect_equal({ row.records, row.reopenedRecords }, { 0, 1 }, "the counts")
