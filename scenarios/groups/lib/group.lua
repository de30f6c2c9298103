-- What the scenarios of consumer groups share.
local sim = require "mirrorsim"

local group = {}

group.PROTOCOLS = { "eager", "cooperative", "consumer" }

--- A cluster whose KIP-848 groups have sessions of 10 s and heartbeats of 1 s.
---@param name string
---@param config table?
---@return Cluster
function group.cluster(name, config)
  local settings = {
    ["group.consumer.session.timeout.ms"] = 10000,
    ["group.consumer.min.session.timeout.ms"] = 10000,
    ["group.consumer.heartbeat.interval.ms"] = 1000,
    ["group.consumer.min.heartbeat.interval.ms"] = 1000,
  }
  for key, value in pairs(config or {}) do
    settings[key] = value
  end
  return sim.cluster(name, { brokers = 3, config = settings })
end

--- Starts members with sessions of 10 s, on the topic "orders" unless told otherwise.
---@param name string
---@param options table
---@return ConsumerGroup
function group.start(name, options)
  options.topic = options.topic or "orders"
  if options.protocol ~= "consumer" then
    options.session_timeout, options.heartbeat_interval = "10s", "1s"
  end
  return sim.consumer_group(name, options)
end

--- Runs `story` for each protocol, side by side.
---@param story fun(protocol: GroupProtocol)
function group.for_each_protocol(story)
  local tasks = {}
  for i, protocol in ipairs(group.PROTOCOLS) do
    tasks[i] = sim.spawn(function() story(protocol) end)
  end
  for _, task in ipairs(tasks) do
    task:join()
  end
end

--- The sum of one field of the members' status.
---@param consumers ConsumerGroup
---@param field string
---@return integer
function group.total(consumers, field)
  local sum = 0
  for _, member in ipairs(consumers:status()) do
    sum = sum + member[field]
  end
  return sum
end

--- Waits until the members hold these numbers of partitions.
---@param consumers ConsumerGroup
---@param counts integer[]
function group.await_shares(consumers, counts)
  local what = ("%s to hold %s partitions"):format(consumers.name, table.concat(counts, " + "))
  sim.await(what, function()
    for i, member in ipairs(consumers:status()) do
      if member.partitions ~= counts[i] then
        return false
      end
    end
    return true
  end, "2m")
end

--- A list that collects the matching events from now on.
---@param name string
---@param filter table
---@return table[]
function group.record(name, filter)
  local events = {}
  sim.on(name, filter, function(event) events[#events + 1] = event end)
  return events
end

---@param code string Kafka's name for the error that `call` must raise
---@param call function
function group.expect_error(code, call)
  local _, message = pcall(call)
  sim.expect(tostring(message):find(code) ~= nil, ("%s, not: %s"):format(code, message))
end

return group
