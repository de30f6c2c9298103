-- A read_committed reader of a mirrored topic sees what one on the source sees, also from a new
-- leader. The stop aborts the transaction that the source left open.
local faults = require "mirrorsim.faults"
local sim = require "mirrorsim"
local story = require "lib.story"

local a = story.cluster()
local b = sim.cluster("B", { brokers = 3 })
local producer = a:transaction("shop", { timeout = "10m" })
story.write(producer, "aborted")
producer:abort()
story.write(producer, "committed")
producer:commit()
story.await_stable(a)

local mirror = b:create_mirror("a-to-b", { source = a })
mirror:start { topics = "orders" }
story.write(producer, "open")
mirror:await_caught_up "1m"
faults.crash(b:leader("orders", 0), { duration = "15s" })
sim.await("the open transaction on the copy", function()
  return #b:read("orders", 0) == 3 and #b:read("orders", 1) == 3
end)
sim.expect_equal(story.visible(b, 0), { "committed" }, "the copy, with a transaction open")

sim.phase "A transaction of the copy's own cluster leaves it untouched"
local stranger = b:transaction("shop", { flow = 1 })
local completions = story.collect("transaction_state", { to = "CompleteAbort" })
local record = { { value = "stranger" } }
story.expect_refusal("POLICY_VIOLATION", stranger.produce, stranger, "orders", 0, record)
stranger:abort()
sim.await("its end", function()
  return #completions > 0
end)
sim.expect_same_log(a, b, "orders")

sim.phase "Failover"
mirror:stop()
story.write(stranger, "after")
stranger:commit()
story.expect_outcome(b, { "committed", "after" })
producer:abort()
