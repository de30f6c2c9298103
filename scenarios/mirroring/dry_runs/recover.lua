-- A recovery's dry run counts the cut that it would consent to, and gives no consent itself. Where
-- a recovery would not help, it says so.
local sim = require "mirrorsim"
local faults = require "mirrorsim.faults"
local forecast = require "lib.forecast"
local story = require "lib.story"

local a, b, mirror = story.pair()
story.write(a, "a", 2)
story.follow(mirror)
sim.expect_equal(mirror:recover { dry_run = true }.partitions, {}, "the rows without a failure")

story.lose_mirrored(mirror, 2)
story.await_final_failure(mirror, "lost offsets 2 to 3")
story.write(a, "new", 3)
b:commit("audit", "orders", 0, 4)
local result = forecast.await_known(mirror, "recover", "cutRecords")
forecast.expect(result.partitions,
  { { effect = "cut", sharedOffset = 2, cutRecords = 2, offsetsToCopy = 3 } })
forecast.expect(result.groups, { { group = "audit", resumeOffset = 2, processedAndGone = 2 } })
forecast.expect(mirror:stop { dry_run = true }.partitions,
  { { sharedOffset = 2, lostOffsets = 3 } })

local outage = faults.partition(a, b)
local blind = mirror:recover { dry_run = true }.partitions
forecast.expect(blind, { { effect = "unknown", cutRecords = forecast.UNKNOWN } })
forecast.expect_text(blind[1].note, "consent to dropping offsets 2 to 3")
outage:heal()
forecast.await_known(mirror, "recover", "cutRecords")
sim.expect_equal(story.values(b), "a1 a2 doomed1 doomed2", "the records after the dry runs")

mirror:recover()
mirror:await_caught_up()
sim.expect_equal(story.values(b), "a1 a2 new1 new2 new3", "the records after the recovery")
sim.expect_equal(b:committed("audit", "orders", 0), 2, "the group's offset")

a:delete_topic "orders"
a:create_topic "orders"
story.await_final_failure(mirror, "created again")
local hopeless = mirror:recover { dry_run = true }.partitions
forecast.expect(hopeless, { { effect = "fail", cutRecords = 0 } })
forecast.expect_text(hopeless[1].note, "created again")
