-- A failback keeps what it cuts, with each transaction's outcome. That includes a record which
-- stays in the log, but whose commit was not mirrored, so that the stop aborted it.
local sim = require "mirrorsim"
local salvage = require "lib.salvage"
local story = require "lib.story"

local a, b, mirror = story.pair()
story.write(a, "shared", 1)
local torn, dropped = story.begin(a, "torn"), story.begin(a, "dropped")
story.begin(a, "hanging")
story.follow(mirror)
salvage.strand(mirror, function()
  torn:commit()
  dropped:abort()
  story.write(a, "plain", 2)
  story.begin(a, "paid"):commit()
  story.begin(a, "refused"):abort()
  story.begin(a, "pending")
  sim.await("the four markers", function() return a:offsets("orders", 0).high_watermark == 13 end)
end)
story.write(b, "new", 1)
sim.expect_equal(mirror:salvaged(), {}, "the salvage of a stop")

local back = story.follow(story.mirror(b, a))
sim.expect_equal(story.committed_values(a), "shared1 new1", "the committed values")
local row = salvage.expect(back,
  { "torn:committed hanging:open plain1 plain2 paid:committed refused:aborted pending:open" })[1]
sim.expect_equal({ row.firstOffset, row.lastOffset, row.complete }, { 4, 12, true }, "the range")
for _, each in ipairs { row, back:salvaged()[1] } do
  sim.expect_equal({ each.records, each.abortedRecords, each.openRecords, each.reopenedRecords },
    { 3, 1, 1, 2 }, "the counts")
end
sim.expect_equal(back:salvaged { topics = "returns" }, {}, "the salvage of another topic")

sim.phase "A cut of nothing but a stop's own records keeps nothing"
back:stop()
story.follow(back)
sim.expect_equal(#back:salvaged(), 1, "cuts with salvage")
