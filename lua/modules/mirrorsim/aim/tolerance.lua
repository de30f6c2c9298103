-- What Kafka promises to survive (KIP-966): a partition keeps its records while fewer of its
-- replicas than min.insync.replicas have lost data and not yet caught up again.
local native = require "mirrorsim.native"
local nodes = require "mirrorsim.nodes"

local tolerance = {}

---@class Wound
---@field broker Node
---@field fault integer
---@field is_rot boolean a corrupt batch, for which the checkers excuse no loss

---@type Wound[]
local wounds = {}

---@param ids integer[]
---@param node Node
---@return boolean
local function has(ids, node)
  for _, id in ipairs(ids) do
    if id == node.id then
      return true
    end
  end
  return false
end

--- The partitions of which the broker is a replica, internal ones too.
---@param broker Node
---@return { topic: string, partition: integer, state: PartitionFacts }[]
function tolerance.hosted_by(broker)
  local cluster, hosted = broker.cluster._index, {}
  for _, topic in ipairs(native.topic_names(cluster)) do
    for partition = 0, native.partition_count(cluster, topic) - 1 do
      local state = native.partition(cluster, topic, partition)
      if has(state.replicas, broker) then
        table.insert(hosted, { topic = topic, partition = partition, state = state })
      end
    end
  end
  return hosted
end

--- The first partition that the broker is a replica of, and not in the ISR.
---@param broker Node
---@return { topic: string, partition: integer }?
function tolerance.missing_from(broker)
  for _, hosted in ipairs(tolerance.hosted_by(broker)) do
    if not has(hosted.state.isr, broker) then
      return hosted
    end
  end
  return nil
end

local function forget_healed()
  for i = #wounds, 1, -1 do
    local broker = wounds[i].broker
    if not native.is_fault_active(wounds[i].fault) and nodes.is_serving(broker)
      and not tolerance.missing_from(broker) then
      table.remove(wounds, i)
    end
  end
end

--- Whether each of the node's partitions would keep its records if the node lost its own.
---@param node Node
---@return boolean
function tolerance.can_spare(node)
  forget_healed()
  for _, hosted in ipairs(node.cluster and tolerance.hosted_by(node) or {}) do
    local replicas, wounded, count = hosted.state.replicas, { [node.id] = true }, 1
    for _, wound in ipairs(wounds) do
      local broker = wound.broker
      if broker.cluster == node.cluster and has(replicas, broker) and not wounded[broker.id] then
        wounded[broker.id], count = true, count + 1
      end
    end
    if count >= math.min(native.min_isr(node.cluster._index, hosted.topic), #replicas) then
      return false
    end
  end
  return true
end

---@param cluster Cluster|false
---@return boolean
function tolerance.has_rot(cluster)
  forget_healed()
  for _, wound in ipairs(wounds) do
    if wound.is_rot and wound.broker.cluster == cluster then
      return true
    end
  end
  return false
end

---@param node Node that has lost data
---@param fault integer
---@param is_rot boolean
function tolerance.note(node, fault, is_rot)
  if node.cluster and node.cluster._brokers[node.id] then
    table.insert(wounds, { broker = node, fault = fault, is_rot = is_rot })
  end
end

return tolerance
