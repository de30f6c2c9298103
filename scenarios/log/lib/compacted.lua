-- What the compaction scenarios share.
local sim = require "mirrorsim"

local compacted = {}

--- A cleaner that looks often.
compacted.BROKERS = { ["log.cleaner.backoff.ms"] = "500ms", ["log.cleaner.io.buffer.size"] = 2048 }

--- The config of a topic whose records are compacted, and whose tombstones go, within seconds.
---@param changes table?
---@return table
function compacted.topic(changes)
  local config = {
    ["cleanup.policy"] = "compact",
    ["segment.bytes"] = 1000,
    ["segment.ms"] = "2s",
    ["min.cleanable.dirty.ratio"] = 0.01,
    ["delete.retention.ms"] = "2s",
  }
  for key, value in pairs(changes or {}) do
    config[key] = value
  end
  return config
end

--- Each key's last value.
---@param records Record[]
---@return table<string, string>
function compacted.state(records)
  local state = {}
  for _, record in ipairs(records) do
    state[record.key] = record.value
  end
  return state
end

--- Waits until each replica of partition 0 holds exactly one record for each key of `state`.
---@param cluster Cluster
---@param topic string
---@param state table<string, string>
function compacted.await_only(cluster, topic, state)
  local count = 0
  for _ in pairs(state) do
    count = count + 1
  end
  for _, broker in ipairs(cluster:brokers()) do
    sim.await("only last values on " .. broker.name, function()
      sim.sleep "500ms"
      local records = cluster:read(topic, 0, { replica = broker })
      local held = compacted.state(records)
      for key, value in pairs(state) do
        if held[key] ~= value then return false end
      end
      return #records == count
    end, "3m")
  end
end

return compacted
