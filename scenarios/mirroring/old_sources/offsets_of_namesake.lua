-- While the mirror's fetch is delayed, a 2.1 source's topic is created again and a group commits on
-- it. The mirror has noticed nothing yet, and still copies no offset of the new topic.
local sim = require "mirrorsim"
local faults = require "mirrorsim.faults"
local story = require "lib.story"

local a, b, mirror = story.pair {
  version = "2.1", brokers = { 1, 1 }, config = { ["mirror.metadata.refresh.interval.ms"] = "5s" },
}
a:create_topic("invoices", {})
a:produce("invoices", 0, { { value = "invoice" } })
story.write(a, "old", 2)
story.follow(mirror)
a:commit("billing", "orders", 0, 1)
sim.await("the first offset", function() return b:committed("billing", "orders", 0) == 1 end)

local delay = faults.hold_message { api = "Fetch", from = b, to = a, count = 1 }
sim.sleep "2s"
a:delete_topic "orders"
a:create_topic("orders", {})
story.write(a, "new", 4)
a:commit("billing", "orders", 0, 2)
a:commit("billing", "invoices", 0, 1)
sim.await("the next sync", function() return b:committed("billing", "invoices", 0) == 1 end)
sim.expect_equal(#mirror:describe { failed = true }, 0, "partitions that have failed by now")
sim.expect_equal(b:committed("billing", "orders", 0), 1, "the offset in the old topic")
delay:heal()
story.await_failure(mirror, "created again")
