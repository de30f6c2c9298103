-- Questions that no checker judges, with what their answers must satisfy; and commits that race.
local sim = require "mirrorsim"
local apps = require "lib.apps"
local dice_for = require "lib.dice"
local walk = require "lib.walk"
local world = require "lib.world"

local audits = {}

local LOOKUPS_A_PARTITION = 3
local HAS_PARTITIONS = { Ongoing = true, PrepareCommit = true, PrepareAbort = true }

---@param app App
local function describe(app)
  local dice = dice_for(app.name .. " descriptions")
  while walk.rest(dice:seconds(0, 4)) do
    local cluster, name = app.home, app.name .. dice:pick { "-readers", "-copiers" }
    local group = cluster:describe_group(name)
    sim.expect(not group or group.state ~= "Empty" or #group.clients == 0,
      name .. " is Empty and has members")
    sim.expect(not group or group.state ~= "Stable" or #group.clients > 0,
      name .. " is Stable and has no members")
    local id = app.name .. dice:pick { "-copiers-1", "-bookkeeper" }
    local transaction = cluster.version == "current" and cluster:describe_transaction(id)
    sim.expect(not transaction or HAS_PARTITIONS[transaction.state] or #transaction.partitions == 0,
      id .. " has partitions and no transaction")
  end
end

-- Its transaction can time out, and a lawful loss can make the coordinator forget it.
local BOOKKEEPING_REFUSALS = {
  PRODUCER_FENCED = true, INVALID_PRODUCER_EPOCH = true, INVALID_PRODUCER_ID_MAPPING = true,
  INVALID_TXN_STATE = true, TRANSACTION_ABORTABLE = true,
}

---Of a transactional commit and a plain one, the later in the log counts.
---@param cluster Cluster
---@param name string of the group and the transactional id
---@param topic Topic
---@param dice Dice
local function race_commits(cluster, name, topic, dice)
  local transaction = cluster:transaction(name, { flow = dice:pick { 1, 2 }, timeout = "10s" })
  transaction:send_offsets(name, topic.name, 0, dice:between(0, 9))
  if dice:one_in(2) then
    cluster:commit(name, topic.name, 0, dice:between(10, 19))
  end
  dice:pick { transaction.commit, transaction.commit, transaction.abort }(transaction)
  cluster:committed(name, topic.name, 0)
end

---@param app App
local function keep_books(app)
  local dice = dice_for(app.name .. " bookkeeping")
  while walk.rest(dice:seconds(2, 15)) do
    local place = dice:pick(apps.free_places(app, { app.home }))
    if place and place.cluster.version == "current" then
      world.note("Race two commits in %s-0 on %s", place.topic, place.cluster)
      apps.claim(place.topic, walk.attempt, BOOKKEEPING_REFUSALS, race_commits, place.cluster,
        app.name .. "-bookkeeper", place.topic, dice)
    end
  end
end

---Returns at the deadline, when its last transaction has ended.
---@param app App
function audits.watch(app)
  if world.features.audits then
    sim.spawn(describe, app)
    keep_books(app)
  end
end

---@param cluster Cluster
---@param topic string
---@param partition integer
---@return Record[]
local function leaders_records(cluster, topic, partition)
  local leader = cluster:leader(topic, partition)
  return leader and cluster:read(topic, partition, { replica = leader, timestamps = true }) or {}
end

---The answer may be a marker, so it need only come after the earlier records and not pass a match.
---@param cluster Cluster
---@param topic string
---@param partition integer
---@param dice Dice
local function look_up_time(cluster, topic, partition, dice)
  local target = dice:pick(leaders_records(cluster, topic, partition))
  if not target then
    return
  end
  local time = target.timestamp + dice:between(0, 1)
  local found = cluster:offset_at(topic, partition, time)
  local start = cluster:offsets(topic, partition).start
  for _, record in ipairs(leaders_records(cluster, topic, partition)) do
    local is_passed = record.offset >= start and record.offset < (found or math.huge)
    if record.timestamp >= time and is_passed or record.timestamp < time and record.offset == found
    then
      sim.expect(false, ("%s %s-%d: time %d is at offset %s, but offset %d has the time %d"):format(
        cluster.name, topic, partition, time, found, record.offset, record.timestamp))
    end
  end
end

---Once all has settled: the time indexes have come through every truncation, cleaning and recovery.
---@param app App
function audits.expect_times_indexed(app)
  local dice = dice_for(app.name .. " times")
  for _, place in ipairs(apps.free_places(app, app.holders)) do
    for partition = 0, place.cluster:partition_count(place.topic.name) - 1 do
      for _ = 1, LOOKUPS_A_PARTITION do
        look_up_time(place.cluster, place.topic.name, partition, dice)
      end
    end
  end
end

return audits
