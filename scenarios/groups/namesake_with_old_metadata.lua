-- A member whose metadata still has a deleted topic is given the partition of its namesake. When it
-- learns the new id, it must go on from the group's offset, and not from the start.
local sim = require "mirrorsim"
local faults = require "mirrorsim.faults"

local a = sim.cluster("A", { brokers = 1 })
a:create_topic("orders", { partitions = 1 })
local options = { cluster = a, topic = "orders", protocol = "cooperative", commit = "sync" }
local first = sim.consumer_group("billing", options)
sim.await("an assignment", function() return first:status()[1].partitions == 1 end)
local second = sim.consumer_group("billing", options)
sim.await("two members", function()
  local group = a:describe_group "billing"
  return group and group.state == "Stable" and #group.clients == 2
end)

a:delete_topic "orders"
a:create_topic("orders", { partitions = 1 })
for _ = 1, 5 do
  a:produce("orders", 0, { { value = "order" } })
end
sim.await("a commit", function() return a:committed("billing", "orders", 0) == 5 end)
sim.expect_equal(first:status()[1].processed, 5, "what the first member processed")

local stale = faults.hold_message { api = "Metadata", from = second }
first:stop()
sim.await("the handover", function() return second:status()[1].partitions == 1 end)
stale:heal()
a:produce("orders", 0, { { value = "order" } })
sim.await("the next commit", function() return a:committed("billing", "orders", 0) == 6 end)
sim.expect_equal(second:status()[1].processed, 1, "what the second member processed")
