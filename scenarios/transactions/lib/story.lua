-- What the scenarios about transactions share.
local sim = require "mirrorsim"

local story = {}

story.STATE_TOPIC = "__transaction_state"

--- Three brokers, of which 1 and 2 lead the two partitions of `orders`. Each internal topic has one
--- partition, and a dead broker is soon fenced.
---@param config table?
---@return Cluster
function story.cluster(config)
  config = config or {}
  config["transaction.state.log.num.partitions"] = 1
  config["offsets.topic.num.partitions"] = 1
  config["broker.heartbeat.interval.ms"] = 500
  config["broker.session.timeout.ms"] = config["broker.session.timeout.ms"] or 3000
  local cluster = sim.cluster("A", { brokers = 3, config = config })
  cluster:create_topic("orders", { assignment = { { 1, 2, 3 }, { 2, 1, 3 } } })
  return cluster
end

--- A partition of `orders` whose leader is not the transaction coordinator.
---@param cluster Cluster
---@return integer partition
---@return Node leader
function story.away_from_coordinator(cluster)
  local coordinator = cluster:leader(story.STATE_TOPIC, 0)
  local partition = cluster:leader("orders", 0) == coordinator and 1 or 0
  return partition, cluster:leader("orders", partition) --[[@as Node]]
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

--- Waits until every replica is back in sync.
---@param cluster Cluster
function story.await_whole(cluster)
  sim.await("full ISRs", function()
    for _, broker in ipairs(cluster:brokers()) do
      if not broker:is_up() then
        return false
      end
    end
    return #cluster:isr("orders", 0) + #cluster:isr("orders", 1)
      + #cluster:isr(story.STATE_TOPIC, 0) == 9
  end)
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
