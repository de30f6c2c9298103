-- Dry runs against each release of Apache Kafka, which cannot be fenced and may not list its users.
local sim = require "mirrorsim"
local forecast = require "lib.forecast"
local story = require "lib.story"

local b = story.cluster("B", { brokers = 1 })
for i, version in ipairs { "2.0", "2.1", "2.8", "3.9" } do
  local a, topic = story.cluster("A" .. i, { brokers = 1, version = version }), "orders" .. i
  local function write(cluster, value)
    cluster:produce(topic, 0, { { value = value .. 1 }, { value = value .. 2 } })
  end
  a:create_topic(topic)
  write(a, "a")
  local mirror = story.mirror(a, b)
  local first = mirror:start { dry_run = true }
  forecast.expect(first.partitions, { { effect = "create", offsetsToCopy = 2 } })
  sim.expect_equal(first.missingUsers, i > 2 and {} or nil, "the missing users of " .. version)
  if i <= 2 then
    forecast.expect_warning(first, "too old to list them")
  end

  story.follow(mirror)
  local move = mirror:promote { dry_run = true }
  sim.expect_equal({ move.canFence, move.refusals }, { false, {} }, "the fence and the refusals")
  forecast.expect_warning(move, "cannot be fenced")
  forecast.expect(move.partitions, { { effect = "drain", offsetsToCopy = 0 } })

  mirror:pause()
  write(a, "late")
  a:commit("billing", topic, 0, 3)
  local stop = mirror:stop { dry_run = true }
  forecast.expect(stop.partitions, { { lostOffsets = 2 } })
  forecast.expect(stop.groups, { { sourceOffset = 3, resumeOffset = 2, processedAndGone = 1 } })

  mirror:stop()
  write(b, "stray")
  forecast.expect(mirror:start { dry_run = true }.partitions,
    { { effect = "cut", sharedOffset = 2, cutRecords = 2, offsetsToCopy = 2 } })
  story.follow(mirror)
  sim.expect_same_log(a, b, topic)
end
