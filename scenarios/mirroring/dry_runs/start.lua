-- A start's dry run names what would be created, refused, cut or failed, and the start agrees.
local sim = require "mirrorsim"
local faults = require "mirrorsim.faults"
local forecast = require "lib.forecast"
local story = require "lib.story"

local a, b, forward = story.pair { config = { ["mirror.metadata.refresh.interval.ms"] = "1h" } }
story.write(a, "a", 3)
a:create_topic("taken")
b:create_topic("taken")
local first = forecast.at_rest(forward, "start")
forecast.expect(first.partitions, { { topic = "orders", effect = "create", offsetsToCopy = 3 } })
forecast.expect(first.refusals, { { topic = "taken", error = "TOPIC_ALREADY_EXISTS" } })
sim.expect_equal(forward:start { dry_run = true, exclude = "tak.*" }.refusals, {}, "the refusals")
sim.expect_equal(forward:config()["topics.exclude"], nil, "the stored exclusions")
sim.expect_equal(b:topics(), { "taken" }, "B's topics")
story.expect_refusal("not a regular expression",
  function() forward:start { dry_run = true, topics = "(" } end)
a:delete_topic "taken"

local torn = story.begin(a, "torn")
story.follow(forward)
sim.expect_equal(forward:start { dry_run = true }.partitions, {}, "the rows of a running topic")
forecast.expect_warning(forward:start { dry_run = true, exclude = "orders" }, "would stop it")
local back = story.mirror(b, a)
local only_orders = { topics = "orders", dry_run = true }
forecast.expect(back:start(only_orders).refusals,
  { { topic = "orders", error = "INVALID_MIRROR" } })

local split = faults.partition(a, b)
torn:commit()
story.await_stable(a)
story.write(a, "lost", 2)
story.begin(a, "aborted"):abort()
story.await_stable(a)
story.begin(a, "open")
a:commit("billing", "orders", 0, 7)
a:commit("local", "orders", 0, 7)
forward:stop()
story.write(b, "b", 4)
b:commit("billing", "orders", 0, 2)
forecast.expect(back:start(only_orders).refusals, { { error = "MIRROR_SOURCE_NOT_AVAILABLE" } })
split:heal()
sim.await("B", function() return not back:start(only_orders).sourceFailure end)

local failback = forecast.at_rest(back, "start", only_orders)
forecast.expect(failback.partitions, { {
  effect = "cut", sharedOffset = 4, destinationOffset = 10, cutRecords = 2, cutAbortedRecords = 1,
  cutOpenRecords = 1, reopenedRecords = 1, offsetsToCopy = 6,
} })
forecast.expect(failback.groups, {
  { group = "billing", destinationOffset = 7, resumeOffset = 2, reprocessed = 2 },
  { group = "local", sourceOffset = -1, resumeOffset = 4, reprocessed = 0, processedAndGone = 3 },
})
local cuts = story.record("cut_recorded", { cluster = a })
back:start { topics = "orders" }
back:await_caught_up()
back:stop()
sim.expect_equal(cuts[1].offset, 4, "the cut")
for _, row in ipairs(failback.groups) do
  sim.expect_equal(a:committed(row.group, "orders", 0), row.resumeOffset, row.group)
end

story.write(a, "again", 3)
a:delete_records("orders", 0)
local hopeless = forecast.at_rest(forward, "start").partitions
forecast.expect(hopeless, { { effect = "fail", cutRecords = 0, sharedOffset = forecast.UNKNOWN } })
forward:start()
story.await_final_failure(forward, "no records left to compare")
local rebuild = forward:recover { dry_run = true }.partitions
forecast.expect(rebuild, { { effect = "cut", sharedOffset = 0, cutRecords = 7 } })
forward:recover()
forward:await_state "MIRRORING"
sim.expect_equal(story.values(b), "", "B's records after the recovery")
