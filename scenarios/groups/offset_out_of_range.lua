-- A group's commit lies beyond the log. The consumer resets, and replaces the commit.
local sim = require "mirrorsim"

local a = sim.cluster("A", { brokers = 3 })
a:create_topic("orders", { partitions = 1 })
a:produce("orders", 0, { { value = "first" }, { value = "second" }, { value = "third" } })
a:commit("beyond", "orders", 0, 1000)
a:commit("within", "orders", 0, 2)

for group, unread in pairs { beyond = 3, within = 1 } do
  local consumers = sim.consumer_group(group, { cluster = a, topic = "orders", commit = "sync" })
  sim.await("a commit at the end", function() return a:committed(group, "orders", 0) == 3 end, "1m")
  sim.expect_equal(consumers:status()[1].processed, unread, "records read by " .. group)
end
