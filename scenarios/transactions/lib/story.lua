-- What the scenarios about transactions share.
local sim = require "mirrorsim"

local story = {}

story.STATE_TOPIC = "__transaction_state"

--- Three brokers. Broker 3 leads nothing of `orders` at first, and each internal topic has one
--- partition.
---@param config table?
---@return Cluster
function story.cluster(config)
  config = config or {}
  config["transaction.state.log.num.partitions"] = 1
  config["offsets.topic.num.partitions"] = 1
  local cluster = sim.cluster("A", { brokers = 3, config = config })
  cluster:create_topic("orders", { assignment = { { 1, 2, 3 }, { 2, 1, 3 } } })
  return cluster
end

--- Writes one record to both partitions of `orders`.
---@param transaction Transaction
---@param value string
function story.write(transaction, value)
  for partition = 0, 1 do
    transaction:produce("orders", partition, { { value = value } })
  end
end

---@param cluster Cluster
---@param partition integer
---@return string[] what a read_committed reader gets
function story.visible(cluster, partition)
  local values = {}
  for i, record in ipairs(cluster:read("orders", partition, { isolation = "read_committed" })) do
    values[i] = record.value
  end
  return values
end

---@param cluster Cluster
function story.await_stable(cluster)
  for partition = 0, 1 do
    sim.await("no open transaction", function()
      local offsets = cluster:offsets("orders", partition)
      return offsets.last_stable == offsets.log_end
    end)
  end
end

--- Waits until no transaction is open, and checks what both partitions then show.
---@param cluster Cluster
---@param expected string[]
function story.expect_outcome(cluster, expected)
  story.await_stable(cluster)
  for partition = 0, 1 do
    sim.expect_equal(story.visible(cluster, partition), expected, "partition " .. partition)
  end
end

--- The call must raise an error that matches the pattern.
---@param pattern string
---@param call function
function story.expect_refusal(pattern, call, ...)
  local succeeded, message = pcall(call, ...)
  sim.expect(not succeeded, "a refusal with " .. pattern)
  sim.expect(tostring(message):find(pattern), ("%s, but got %s"):format(pattern, message))
end

--- A list that grows by every such event from now on.
---@param name string
---@param filter table
---@return table[]
function story.collect(name, filter)
  local events = {}
  sim.on(name, filter, function(event)
    events[#events + 1] = event
  end)
  return events
end

return story
