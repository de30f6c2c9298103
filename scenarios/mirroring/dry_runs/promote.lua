-- A promotion's dry run tells whether the source could be fenced, and what is left to drain and to
-- wait for. It fences nothing.
local sim = require "mirrorsim"
local faults = require "mirrorsim.faults"
local forecast = require "lib.forecast"
local story = require "lib.story"

local a, b = story.pair { config = { ["mirror.metadata.refresh.interval.ms"] = "1h" } }
a:create_user("mirror", "mirror-secret")
local function grant(operation)
  a:create_acl { user = "mirror", topic = "orders", operation = operation }
end
grant { "read", "describe_configs" }
a:create_acl { user = "mirror", group = "*", operation = "describe" }
local mirror = b:create_mirror("move", { source = a, user = "mirror" })
story.write(a, "a", 2)
local open = story.begin(a, "open")
story.follow(mirror)

local denied = mirror:promote { dry_run = true }
forecast.expect(denied.refusals, { { topic = "orders", error = "TOPIC_AUTHORIZATION_FAILED" } })
sim.expect_equal(denied.canFence, false, "whether it can fence without the right")
grant "alter"

mirror:pause()
forecast.expect_text(mirror:promote { dry_run = true }.refusals[1].message, "paused")
mirror:resume()
local outage = faults.partition(a, b)
local blind = mirror:promote { dry_run = true }
forecast.expect(blind.refusals, { { error = "MIRROR_SOURCE_NOT_AVAILABLE" } })
forecast.expect(blind.partitions, { { effect = "unknown", offsetsToCopy = forecast.UNKNOWN } })
sim.expect_equal(blind.canFence, nil, "whether it can fence a silent source")
outage:heal()
mirror:await_caught_up()

a:add_partitions("orders", 2)
a:produce("orders", 1, { { value = "new1" }, { value = "new2" } })
a:commit("billing", "orders", 0, 2)
local result = forecast.at_rest(mirror, "promote")
sim.expect_equal({ result.canFence, result.refusals }, { true, {} }, "the fence and the refusals")
forecast.expect(result.partitions, {
  { effect = "drain", offsetsToCopy = 0, awaitedTransactions = 1, lostOffsets = 0 },
  { effect = "create", offsetsToCopy = 2, awaitedTransactions = 0 },
})
forecast.expect(result.groups, { { group = "billing", resumeOffset = 2, reprocessed = 0 } })

story.write(a, "unfenced", 1)
open:commit()
mirror:promote()
sim.expect_equal(story.committed_values(b), "a1 a2 open unfenced1", "the first partition")
sim.expect_equal(story.committed_values(b, 1), "new1 new2", "the second")
sim.expect_equal(b:committed("billing", "orders", 0), 2, "the group's offset")
