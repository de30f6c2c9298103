-- What the mirroring scenarios share. They mirror one topic, "orders", and watch its partition 0.
local sim = require "mirrorsim"
local faults = require "mirrorsim.faults"

local story = {}

---A cluster whose controller stands apart, so that brokers can be lost without losing the quorum.
---@param name string
---@param options { brokers: integer?, config: table?, version: string? }?
---@return table
function story.cluster(name, options)
  options = options or {}
  return sim.cluster(name, {
    controllers = 1, brokers = options.brokers, config = options.config, version = options.version,
  })
end

---@class PairOptions
---@field brokers integer[]? of A and of B; three each unless given
---@field version string? of A
---@field config table? of both clusters
---@field topic_config table?
---@field mirror_config table?
---@field partitions integer? one unless given

---Clusters A and B, with the topic on A and a mirror into B that has not been started.
---@param options PairOptions?
---@return table a, table b, table mirror
function story.pair(options)
  options = options or {}
  local brokers = options.brokers or {}
  local a = story.cluster("A",
    { brokers = brokers[1], config = options.config, version = options.version })
  local b = story.cluster("B", { brokers = brokers[2], config = options.config })
  sim.link(a, b, { latency = "20ms" })
  a:create_topic("orders", { partitions = options.partitions or 1, config = options.topic_config })
  return a, b, b:create_mirror("a-to-b", { source = a, config = options.mirror_config })
end

---A mirror named as "b-to-a" is, which has not been started.
---@param from table
---@param to table
---@param config table?
---@return table
function story.mirror(from, to, config)
  local name = ("%s-to-%s"):format(from.name, to.name):lower()
  return to:create_mirror(name, { source = from, config = config })
end

---Starts the mirror, and returns it once it has caught up.
---@param mirror table
---@return table
function story.follow(mirror)
  mirror:start()
  mirror:await_caught_up "5m"
  return mirror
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

---@param records table[]
---@return string
local function values_of(records)
  local values = {}
  for i, record in ipairs(records) do
    values[i] = record.value
  end
  return table.concat(values, " ")
end

---The values in the log, or on one replica's disk, with spaces between them.
---@param cluster table
---@param replica table?
---@return string
function story.values(cluster, replica)
  return values_of(cluster:read("orders", 0, { replica = replica }))
end

---Writes one record in exactly that leader epoch, which is raised if need be.
---@param cluster table
---@param value string
---@param epoch integer
---@param options table? of `produce`
function story.write_at(cluster, value, epoch, options)
  cluster:bump_epoch("orders", 0, epoch)
  sim.expect_equal(cluster:leader_epoch("orders", 0), epoch, "the epoch in which to write")
  sim.sleep "100ms" -- for the leader to hear of it
  cluster:produce("orders", 0, { { value = value } }, options)
end

---The values that a read_committed consumer gets, with spaces between them.
---@param cluster table
---@param partition integer? 0 unless given
---@return string
function story.committed_values(cluster, partition)
  return values_of(cluster:read("orders", partition or 0, { isolation = "read_committed" }))
end

---Writes one record in a transaction of that name, and leaves it open.
---@param cluster table
---@param value string
---@return table transaction
function story.begin(cluster, value)
  local transaction = cluster:transaction(value, { timeout = "15m" })
  transaction:produce("orders", 0, { { value = value } })
  return transaction
end

---Waits until no transaction is open in partition 0.
---@param cluster table
function story.await_stable(cluster)
  sim.await("the markers on " .. cluster.name, function()
    local offsets = cluster:offsets("orders", 0)
    return offsets.last_stable == offsets.log_end
  end)
end

---What a cluster has committed, or a broker has on its disk.
---@param holder table a cluster or a broker
---@return table[]
function story.records(holder)
  local replica = rawget(holder, "id") and holder
  return (replica and replica.cluster or holder):read("orders", 0, { replica = replica })
end

---Those records as text. "a20 b31" is the value a in epoch 20, then b in epoch 31.
---@param holder table a cluster or a broker
---@return string
function story.log(holder)
  local words = {}
  for i, record in ipairs(story.records(holder)) do
    words[i] = record.value .. record.epoch
  end
  return table.concat(words, " ")
end

---@param holder table a cluster or a broker
---@param expected string as `story.log` gives it
function story.expect_log(holder, expected)
  sim.expect_equal(story.log(holder), expected, "the log of " .. holder.name)
end

---Waits until all the partition's replicas are in the ISR, or `count` of them.
---@param cluster table
---@param count integer?
function story.await_isr(cluster, count)
  count = count or #cluster:replicas("orders", 0)
  sim.await(("an ISR of %d on %s"):format(count, cluster.name), function()
    return #cluster:isr("orders", 0) == count
  end)
end

---Waits until every replica is in the ISR, and expects this log on each.
---@param cluster table
---@param expected string as `story.log` gives it
function story.expect_replicas(cluster, expected)
  story.await_isr(cluster)
  for _, replica in ipairs(cluster:replicas("orders", 0)) do
    story.expect_log(replica, expected)
  end
end

---Waits until a partition is FAILED with `text` in its message, and returns its row.
---@param mirror table
---@param text string
---@return table
function story.await_failure(mirror, text)
  return sim.await(("a failure with '%s'"):format(text), function()
    local row = mirror:describe { failed = true }[1]
    local message = row and row.errorMessage or "no failure"
    return message:find(text, 1, true) and row, message
  end, "10m")
end

---Likewise for a failure that is not retried.
---@param mirror table
---@param text string
---@return table
function story.await_final_failure(mirror, text)
  return sim.await(("a failure for good with '%s'"):format(text), function()
    local row = story.await_failure(mirror, text)
    return row.retryAttempt == -1 and row
  end, "10m")
end

---Writes doomed1, doomed2 and so on, and once they are mirrored has the source lose them in an
---unclean election.
---@param mirror table
---@param count integer
---@param before_loss function?
function story.lose_mirrored(mirror, count, before_loss)
  local source = mirror.source
  source:alter_topic("orders",
    { ["min.insync.replicas"] = 1, ["unclean.leader.election.enable"] = true })
  story.await_isr(source)
  local behind, other = table.unpack(source:followers("orders", 0))
  local ahead = { source:leader("orders", 0), other }
  local lag = faults.crash(behind)
  story.write(source, "doomed", count)
  mirror:await_caught_up()
  if before_loss then before_loss() end
  local loss = faults.crash(ahead)
  lag:heal()
  sim.await("an unclean leader", function() return source:leader("orders", 0) == behind end)
  loss:heal()
  story.await_isr(source)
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
