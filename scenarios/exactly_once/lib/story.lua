-- What the scenarios of this folder share.
local sim = require "mirrorsim"
local faults = require "mirrorsim.faults"

local story = {}

--- The values that a reader at this isolation level is shown, of all partitions.
---@param cluster Cluster
---@param topic string
---@param partitions integer
---@param isolation Isolation
---@return string[]
function story.values(cluster, topic, partitions, isolation)
  local values = {}
  for partition = 0, partitions - 1 do
    for _, record in ipairs(cluster:read(topic, partition, { isolation = isolation })) do
      values[#values + 1] = record.value
    end
  end
  return values
end

--- Reads "orders" and "invoices" apart from the checkers, and expects each committed order among
--- the committed invoices once. Returns how many there are.
---@param cluster Cluster
---@param partitions integer of each topic
---@return integer
function story.expect_each_once(cluster, partitions)
  local orders = story.values(cluster, "orders", partitions, "read_committed")
  local invoices = story.values(cluster, "invoices", partitions, "read_committed")
  local is_owed = {}
  for _, value in ipairs(orders) do
    is_owed[value] = true
  end
  for _, value in ipairs(invoices) do
    sim.expect(is_owed[value], "each invoice to be the first of a committed order")
    is_owed[value] = nil
  end
  sim.expect_equal(#invoices, #orders, "the number of invoices")
  return #orders
end

--- A cluster with the topics "orders" and "invoices".
---@param name string
---@param partitions integer
---@param config table?
---@return Cluster
function story.shop(name, partitions, config)
  local cluster = sim.cluster(name, { brokers = 3, config = config })
  cluster:create_topic("orders", { partitions = partitions })
  cluster:create_topic("invoices", { partitions = partitions })
  return cluster
end

--- One of the three group protocols, drawn from the seed.
---@return string
function story.any_protocol()
  return sim.pick { "classic", "cooperative", "consumer" }
end

local DELAYED_APIS = {
  "Produce", "InitProducerId", "AddPartitionsToTxn", "AddOffsetsToTxn", "TxnOffsetCommit", "EndTxn",
  "WriteTxnMarkers", "AlterPartition",
}

--- Holds the next few requests of one kind, at times for longer than their senders wait.
function story.delay_a_request()
  faults.hold_message {
    api = sim.pick(DELAYED_APIS),
    count = sim.random(1, 3),
    duration = sim.random("1s", "45s"),
  }
end

--- Waits until one of these counts of a client's transactions has risen.
---@param client Producer|Processor
---@param ... string
function story.await_next(client, ...)
  local names, before = { ... }, client:transactions()
  sim.await(("more of '%s' for %s"):format(names[1], client.name), function()
    local now = client:transactions()
    for _, name in ipairs(names) do
      if now[name] > before[name] then
        return true
      end
    end
    return false
  end, "5m")
end

--- How many partitions the members hold, but for one of them.
---@param processor Processor
---@param except integer?
---@return integer
local function held_count(processor, except)
  local count = 0
  for member, status in ipairs(processor:status()) do
    count = count + (member ~= except and status.partitions or 0)
  end
  return count
end

--- Freezes the first member in the middle of a transaction, until the others have taken over its
--- partitions. Then it wakes up, and must be refused.
---@param processor Processor
---@param partitions integer of its input
function story.make_zombie(processor, partitions)
  sim.await("every member to hold partitions", function()
    for _, status in ipairs(processor:status()) do
      if status.partitions == 0 then
        return false
      end
    end
    return held_count(processor) == partitions
  end, "5m")
  local zombie = processor:members()[1]
  local pause, latest
  sim.on("transaction_state", { transactional_id = zombie.name }, function(event)
    latest = event
    if event.to == "Ongoing" and event.from ~= "Ongoing" then
      sim.sleep "20ms"
      -- One whose first request was slow may be on its way out already.
      pause = pause or latest == event and faults.pause(zombie)
    end
    return not pause
  end)
  sim.await("the others to take over", function()
    return pause and held_count(processor, 1) == partitions
  end, "5m")
  pause:heal()
  story.await_next(processor, "stale_offsets", "fenced")
end

return story
