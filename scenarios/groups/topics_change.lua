-- A group picks up a topic that is created after it formed, and a successor resumes where it left.
local sim = require "mirrorsim"

local a = sim.cluster("A", { brokers = 3 })
local topics = { "orders", "refunds" }
a:create_topic("orders", { partitions = 2 })
local first = sim.consumer_group("billing", { cluster = a, topic = topics, members = 2 })

---@param group ConsumerGroup
---@param field "partitions"|"processed"
---@return integer
local function total(group, field)
  local sum = 0
  for _, member in ipairs(group:status()) do
    sum = sum + member[field]
  end
  return sum
end

sim.await("the first topic", function() return total(first, "partitions") == 2 end, "1m")
a:create_topic("refunds", { partitions = 3 })
sim.await("the second topic", function() return total(first, "partitions") == 5 end, "1m")
local shop = sim.producer { cluster = a, topic = topics, rate = 50, keys = 100, linger = "50ms" }
sim.sleep "7s"

sim.phase "The group is replaced"
local is_empty = false
sim.on("group_state", { to = "Empty" }, function() is_empty = true end)
first:stop()
sim.expect(is_empty, "the members left, and did not wait to expire")
sim.sleep "2s"
local second = sim.consumer_group("billing", { cluster = a, topic = topics, members = 3 })
shop:stop()
sim.settle()
sim.expect(total(first, "processed") > 0 and total(second, "processed") > 0, "both had records")
local processed = total(first, "processed") + total(second, "processed")
sim.expect_equal(processed, sim.measures().acked, "records processed")
