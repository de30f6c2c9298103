-- What the scenarios of this folder share. Each plays the sequence of the planted bug of its name,
-- on partition 0 of "orders", and leaves the verdict to the checkers.
local sim = require "mirrorsim"
local faults = require "mirrorsim.faults"

local story = {}

---Cluster A, with a controller apart and the topic on these brokers, which lead in this order.
---@param replicas integer[]
---@param topic_config table?
---@param config table?
---@return Cluster
function story.cluster(replicas, topic_config, config)
  local a = sim.cluster("A", { controllers = 1, brokers = #replicas, config = config })
  a:create_topic("orders", { assignment = { replicas }, config = topic_config })
  return a
end

---A cluster B of one broker, which has begun to mirror the source.
---@param source Cluster
---@return Cluster, Mirror
function story.mirror_of(source)
  local b = sim.cluster("B", { brokers = 1 })
  local mirror = b:create_mirror("a-to-b", { source = source })
  mirror:start()
  mirror:await_caught_up()
  return b, mirror
end

---@param writer Cluster|Transaction
---@param value string
---@param options table? of `produce`
function story.write(writer, value, options)
  writer:produce("orders", 0, { { value = value } }, options)
end

---The values in the log, or on one replica's disk, with spaces between them.
---@param cluster Cluster
---@param options table? of `read`
---@return string
function story.values(cluster, options)
  local values = {}
  for i, record in ipairs(cluster:read("orders", 0, options)) do
    values[i] = record.value
  end
  return table.concat(values, " ")
end

---@param broker Node
---@param expected string as `story.values` gives it
function story.await_on_disk(broker, expected)
  sim.await(("'%s' on %s"):format(expected, broker.name), function()
    local values = story.values(broker.cluster, { replica = broker })
    return values == expected, values
  end)
end

---@param broker Node
---@return Fault
function story.stall(broker)
  return faults.stall_replica(broker, "orders", 0)
end

---@param cluster Cluster
---@param count integer
function story.await_isr(cluster, count)
  sim.await(("an ISR of %d"):format(count), function()
    return #cluster:isr("orders", 0) == count
  end)
end

---@param broker Node
function story.await_leader(broker)
  sim.await(broker.name .. " to lead", function()
    return broker.cluster:leader("orders", 0) == broker
  end)
end

---@param cluster Cluster
function story.await_markers(cluster)
  sim.await("the markers", function()
    local offsets = cluster:offsets("orders", 0)
    return offsets.last_stable == offsets.log_end
  end)
end

---A group that reads committed records, and that settling waits for.
---@param cluster Cluster
function story.read_committed(cluster)
  local options = { cluster = cluster, topic = "orders", isolation = "read_committed" }
  sim.consumer_group("billing", options)
end

---Lets the checkers have their say first, and then expects these committed values.
---@param cluster Cluster
---@param expected string
function story.expect_in_the_end(cluster, expected)
  sim.settle()
  local values = story.values(cluster, { isolation = "read_committed" })
  sim.expect_equal(values, expected, "the committed values on " .. cluster.name)
end

---Brokers whose followers leave the ISR soon.
story.IMPATIENT = { ["replica.lag.time.max.ms"] = "5s" }

---Brokers whose cleaner looks often, and a topic whose segments and markers go within seconds.
story.CLEANING = { ["log.cleaner.backoff.ms"] = "500ms" }
story.COMPACTED = {
  ["cleanup.policy"] = "compact",
  ["segment.bytes"] = 200,
  ["segment.ms"] = "2s",
  ["min.cleanable.dirty.ratio"] = 0.01,
  ["delete.retention.ms"] = "2s",
}

---Writes the key "filler" for long enough that all before it is cleaned, and its markers are due.
---@param cluster Cluster
function story.outlast_markers(cluster)
  for _ = 1, 6 do
    cluster:produce("orders", 0, { { key = "filler", value = "filler" } }, { idempotent = false })
    sim.sleep "3s"
  end
end

return story
