-- A stop's dry run tells what is lost, aborted and read again, or that it cannot know without the
-- source. The stop then does just that.
local sim = require "mirrorsim"
local faults = require "mirrorsim.faults"
local forecast = require "lib.forecast"
local story = require "lib.story"

local UNKNOWN = forecast.UNKNOWN
local a, b, mirror = story.pair { config = { ["mirror.metadata.refresh.interval.ms"] = "1h" } }
story.write(a, "a", 4)
story.begin(a, "open"):produce("orders", 0, { { value = "open2" }, { value = "open3" } })
story.follow(mirror)
mirror:pause()
story.write(a, "late", 5)
a:create_topic("refunds")
for group, offset in pairs { ahead = 10, behind = 3, busy = 6 } do
  a:commit(group, "orders", 0, offset)
end
b:commit("behind", "orders", 0, 1)
local busy = sim.consumer_group("busy", { cluster = b, topic = "orders", commit = "never" })
sim.await("a member", function() return (b:groups().busy or {}).state == "Stable" end)

local result = forecast.at_rest(mirror, "stop")
forecast.expect(result.partitions, { {
  effect = "stop", sourceOffset = 12, destinationOffset = 7, lostOffsets = 5,
  abortedTransactions = 1, abortedRecords = 3, cutRecords = 0,
} })
forecast.expect(result.groups, {
  { group = "ahead", sourceOffset = 10, destinationOffset = -1, resumeOffset = 7, reprocessed = 0,
    processedAndGone = 3 },
  { group = "behind", sourceOffset = 3, destinationOffset = 1, resumeOffset = 3, reprocessed = 0 },
  { group = "busy", hasMembers = true, resumeOffset = -1, reprocessed = UNKNOWN },
})
forecast.expect_warning(result, "refunds is not here yet")
sim.expect_equal(b:committed("behind", "orders", 0), 1, "the offset after the dry run")

local outage = faults.partition(a, b)
local blind = mirror:stop { dry_run = true }
forecast.expect_text(blind.sourceFailure, "does not answer")
sim.expect_equal(blind.refusals, {}, "the refusals of a stop without its source")
sim.expect_equal(blind.missingUsers, nil, "the missing users")
forecast.expect(blind.partitions, { {
  effect = "stop", sourceOffset = UNKNOWN, lastSeenSourceOffset = 7, lostOffsets = UNKNOWN,
  abortedTransactions = 1, abortedRecords = 3,
} })
forecast.expect(blind.groups, { {
  group = "behind", sourceOffset = UNKNOWN, resumeOffset = 1, reprocessed = UNKNOWN,
  reprocessedAtMost = 6,
} })
outage:heal()
sim.await("the source", function() return #mirror:stop { dry_run = true }.groups == 3 end)

mirror:stop()
for _, row in ipairs(result.groups) do
  sim.expect_equal(b:committed(row.group, "orders", 0) or -1, row.resumeOffset, row.group)
end
sim.expect_equal(story.committed_values(b), "a1 a2 a3 a4", "what was neither lost nor aborted")
sim.expect_equal(sim.measures().lost, 5, "the records lost")
sim.expect_equal(mirror:stop { dry_run = true }.partitions, {}, "the rows once it has stopped")
busy:stop()
