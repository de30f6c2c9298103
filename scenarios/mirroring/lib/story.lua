-- What the mirroring scenarios share. They mirror one topic, "orders", and watch its partition 0.
local sim = require "mirrorsim"

local story = {}

---Clusters A and B, with the topic on A and a mirror into B that has not been started.
---@param options { config: table?, topic_config: table?, partitions: integer? }?
---@return table a, table b, table mirror
function story.pair(options)
  options = options or {}
  local a = sim.cluster("A", { controllers = 1, config = options.config })
  local b = sim.cluster("B", { controllers = 1, config = options.config })
  sim.link(a, b, { latency = "20ms" })
  a:create_topic("orders", { partitions = options.partitions or 1, config = options.topic_config })
  return a, b, b:create_mirror("a-to-b", { source = a })
end

---Writes `count` batches, of the values PREFIX1, PREFIX2 and so on.
---@param cluster table
---@param prefix string
---@param count integer
function story.write(cluster, prefix, count)
  for i = 1, count do
    cluster:produce("orders", 0, { { value = prefix .. i } })
  end
end

---The values in the log, or on one replica's disk, with spaces between them.
---@param cluster table
---@param replica table?
---@return string
function story.values(cluster, replica)
  local values = {}
  for i, record in ipairs(cluster:read("orders", 0, { replica = replica })) do
    values[i] = record.value
  end
  return table.concat(values, " ")
end

---A list that collects the matching events from now on.
---@param name string
---@param filter table
---@return table[]
function story.record(name, filter)
  local events = {}
  sim.on(name, filter, function(event) table.insert(events, event) end)
  return events
end

---Expects `call` to raise an error that contains `text`.
---@param text string
---@param call function
function story.expect_refusal(text, call)
  local ok, message = pcall(call)
  sim.expect(not ok and tostring(message):find(text, 1, true) ~= nil,
    ("an error with '%s', not: %s"):format(text, message))
end

return story
