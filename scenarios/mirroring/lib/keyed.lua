-- What the stories of a compacted "orders" share. In their text, "a=1 b=" is a value for the key a
-- and then a tombstone for b.
local sim = require "mirrorsim"
local story = require "lib.story"

local keyed = {}

keyed.BROKERS = {
  ["log.cleaner.backoff.ms"] = "500ms", ["log.retention.check.interval.ms"] = "500ms",
}

---The config of a topic that is compacted within seconds.
---@param delete_retention string? 15 s unless given
---@return table
function keyed.topic(delete_retention)
  return {
    ["cleanup.policy"] = "compact",
    ["segment.ms"] = "2s",
    ["min.cleanable.dirty.ratio"] = 0.01,
    ["delete.retention.ms"] = delete_retention or "15s",
  }
end

---As `story.pair`, with such a topic.
---@param delete_retention string?
---@return table a, table b, table mirror
function keyed.pair(delete_retention)
  return story.pair { config = keyed.BROKERS, topic_config = keyed.topic(delete_retention) }
end

---@param text string
---@return table[]
function keyed.parse(text)
  local records = {}
  for key, value in text:gmatch "(%w+)=(%w*)" do
    table.insert(records, { key = key, value = value ~= "" and value or nil })
  end
  return records
end

---Writes each record in a batch of its own.
---@param cluster table
---@param text string
function keyed.put(cluster, text)
  for _, record in ipairs(keyed.parse(text)) do
    cluster:produce("orders", 0, { record })
  end
end

---Each key's last committed value.
---@param cluster table
---@param topic string? "orders" unless given
---@return table<string, string>
function keyed.state(cluster, topic)
  local state = {}
  for _, record in ipairs(cluster:read(topic or "orders", 0, { isolation = "read_committed" })) do
    state[record.key] = record.value
  end
  return state
end

---Waits until exactly these records are left.
---@param cluster table
---@param text string
function keyed.await_records(cluster, text)
  sim.await(("only '%s' on %s"):format(text, cluster.name), function()
    sim.sleep "500ms"
    local words = {}
    for i, record in ipairs(story.records(cluster)) do
      words[i] = record.key .. "=" .. (record.value or "")
    end
    return table.concat(words, " ") == text, table.concat(words, " ")
  end)
end

return keyed
