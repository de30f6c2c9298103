-- What an operator does to an application's topics and clusters, apart from mirroring them.
local sim = require "mirrorsim"
local faults = require "mirrorsim.faults"
local access = require "lib.access"
local apps = require "lib.apps"
local walk = require "lib.walk"
local world = require "lib.world"

local chores = {}

local MAX_PARTITIONS = 5
local COORDINATED = { "__consumer_offsets", "__mirror_state", "__transaction_state" }

---@param cluster Cluster
---@param name string
---@param dice Dice
---@return integer
local function draw_partition(cluster, name, dice)
  return dice:between(0, cluster:partition_count(name) - 1)
end

---Starts a move, and may cancel it. It never leaves fewer replicas than the cluster's default.
---@param cluster Cluster
---@param name string
---@param dice Dice
local function reassign(cluster, name, dice)
  local shape, partition = world.shape[cluster], draw_partition(cluster, name, dice)
  local count = dice:one_in(5) and dice:between(shape.replicas, shape.brokers) or shape.replicas
  local brokers = dice:some(cluster:brokers(), count)
  world.note("Reassign %s-%s to %s", name, partition, brokers)
  walk.attempt({ INVALID_REPLICA_ASSIGNMENT = world.may_lack_broker(cluster) },
    cluster.reassign, cluster, name, partition, brokers, { wait = false })
  if dice:one_in(3) then
    sim.sleep(dice:seconds(0, dice:pick { 0.01, 3 }))
    world.note("Cancel the reassignment of %s-%s on %s", name, partition, cluster)
    -- It may have ended, or have left none of the old replicas in sync.
    walk.attempt({ NO_REASSIGNMENT_IN_PROGRESS = true, INVALID_REPLICA_ASSIGNMENT = true },
      cluster.cancel_reassignment, cluster, name, partition)
  end
end

---@param cluster Cluster
---@param name string
---@param dice Dice
local function elect(cluster, name, dice)
  local partition = draw_partition(cluster, name, dice)
  local leader = cluster:leader(name, partition)
  local to = dice:pick(world.select(cluster:isr(name, partition), function(broker)
    return broker ~= leader
  end))
  if to then
    world.note("Have %s lead %s-%s", to, name, partition)
    local refusals = { REASSIGNMENT_IN_PROGRESS = true }
    refusals.INVALID_REPLICA_ASSIGNMENT = world.may_lack_broker(cluster)
    walk.attempt(refusals, faults.elect, cluster, name, partition, { to = to })
  end
end

---An action on one of the application's topics, on any cluster that has it or only on its home.
---@param action { weight: integer, percent: integer?, is_for_home: boolean?, needs: string? }
---@param run fun(cluster: Cluster, topic: Topic, dice: Dice, app: App)
---@return Action
local function on_topic(action, run)
  function action.options(app)
    if action.needs and not world.features[action.needs] then
      return {}
    end
    return apps.free_places(app, action.is_for_home and { app.home } or app.holders)
  end
  function action.run(app, place, dice)
    apps.claim(place.topic, run, place.cluster, place.topic, dice, app)
  end
  return action
end

---The first application's operator also looks after the clusters. Two would undo each other's work.
---@param app App
---@return Cluster[]
local function clusters_of(app)
  return app == world.apps[1] and world.clusters or {}
end

---@param feature string that it needs
---@param run fun(app: App, cluster: Cluster, dice: Dice)
---@return Action
local function on_cluster(feature, run)
  local function options(app) return world.features[feature] and clusters_of(app) or {} end
  return { weight = 4, percent = 100, options = options, run = run }
end

---A mirror into the cluster can make its topics read-only at any moment.
---@param app App
---@param cluster Cluster
---@return table
local function mirror_refusals(app, cluster)
  return { POLICY_VIOLATION = function() return app.started[cluster] end }
end

---@type table<string, Action>
local ACTIONS = {}

ACTIONS.reassign = on_topic({ weight = 4, percent = 50 }, function(cluster, topic, dice)
  reassign(cluster, topic.name, dice)
end)

ACTIONS.elect = on_topic({ weight = 5 }, function(cluster, topic, dice)
  elect(cluster, topic.name, dice)
end)

ACTIONS.move_coordinator = {
  weight = 4,
  percent = 50,
  options = function(app)
    local places = {}
    for _, cluster in ipairs(clusters_of(app)) do
      for _, name in ipairs(COORDINATED) do
        places[#places + 1] = cluster:partition_count(name) > 0 and { cluster, name } or nil
      end
    end
    return places
  end,
  run = function(_, place, dice) dice:pick { elect, elect, reassign }(place[1], place[2], dice) end,
}

-- As a long life of elections would. Clusters number their epochs each by itself, so equal numbers
-- can stand for different records.
ACTIONS.age = on_topic({ weight = 3, percent = 50 }, function(cluster, topic, dice, app)
  local partition, other = draw_partition(cluster, topic.name, dice), dice:pick(app.holders)
  local epoch = cluster:leader_epoch(topic.name, partition) + dice:pick { 1, 3, 9, 25 }
  if other ~= cluster and partition < other:partition_count(topic.name) then
    epoch = other:leader_epoch(topic.name, partition) + dice:pick { 0, 0, 1, 10 }
  end
  world.note("Raise the epoch of %s-%s on %s to %s", topic, partition, cluster, epoch)
  cluster:bump_epoch(topic.name, partition, epoch)
end)

ACTIONS.add_partitions = on_topic({ weight = 2, percent = 40, is_for_home = true },
  function(cluster, topic, _, app)
    local total = cluster:partition_count(topic.name) + 1
    if total <= MAX_PARTITIONS then
      world.note("Give %s on %s %s partitions", topic, cluster, total)
      topic.partitions, topic.has_grown = math.max(topic.partitions, total), true
      walk.attempt(mirror_refusals(app, cluster), cluster.add_partitions, cluster, topic.name,
        total)
    end
  end)

ACTIONS.delete_records = on_topic({ weight = 2, percent = 25, is_for_home = true },
  function(cluster, topic, dice, app)
    if topic.compacted or (topic.was_deleted and world.is_ancient(cluster)) then
      return -- Kafka refuses the one, and for the other see apps.may_delete
    end
    local partition = draw_partition(cluster, topic.name, dice)
    local epoch = cluster:leader_epoch(topic.name, partition)
    local offsets = cluster:offsets(topic.name, partition)
    local before = math.max(0, offsets.high_watermark - dice:pick { 0, 3, 30 })
    world.note("Delete the records of %s-%s on %s below %s", topic, partition, cluster, before)
    topic.is_trimmed = true
    local refusals = mirror_refusals(app, cluster)
    -- A new leader's high watermark can be lower for a moment.
    function refusals.OFFSET_OUT_OF_RANGE()
      return cluster:leader_epoch(topic.name, partition) ~= epoch
    end
    walk.attempt(refusals, cluster.delete_records, cluster, topic.name, partition, before)
  end)

local TOPIC_CHANGES = {
  { "compression.type", "producer", "snappy", "zstd" },
  { "flush.ms", 100, 2000 },
  { "index.interval.bytes", 0, 4096 },
  { "segment.bytes", "1KiB", "64KiB" },
  { "segment.ms", "2s", "1h" },
}

ACTIONS.alter_topic = on_topic({ weight = 2, percent = 40, is_for_home = true },
  function(cluster, topic, dice, app)
    local change = dice:pick(TOPIC_CHANGES)
    local config = { [change[1]] = change[dice:between(2, #change)] }
    world.note("Alter %s on %s: %s", topic, cluster, config)
    -- A mirror that is started meanwhile sets its source's value, which hides this one.
    walk.attempt({ REQUEST_TIMED_OUT = function() return app.started[cluster] end },
      cluster.alter_topic, cluster, topic.name, config)
  end)

local THROTTLES = { "follower", "leader", "mirror" }

---@param cluster Cluster
---@param rate integer bytes a second
local function set_throttles(cluster, rate)
  local config = {}
  for _, role in ipairs(THROTTLES) do
    config[role .. ".replication.throttled.rate"] = rate
  end
  world.note("Throttle the brokers of %s to %s bytes a second", cluster, rate)
  cluster:alter_config(config)
end

ACTIONS.throttle = on_cluster("throttles", function(_, cluster, dice)
  set_throttles(cluster, dice:pick { 2000, 10000, 1000000 })
end)

ACTIONS.throttle_topic = on_topic({ weight = 4, percent = 100, needs = "throttles" },
  function(cluster, topic, dice)
    local key = dice:pick(THROTTLES) .. ".replication.throttled.replicas"
    local config = { [key] = dice:pick { "*", "*", "0:1,0:2" } }
    world.note("Alter %s on %s: %s", topic, cluster, config)
    cluster:alter_topic(topic.name, config)
  end)

-- By mistake, and only where the others suffice for a new topic.
-- A repeat of the request finds it gone.
ACTIONS.unregister = {
  weight = 2,
  percent = 25,
  options = function(app)
    return world.select(clusters_of(app), function(cluster)
      local shape = world.shape[cluster]
      return cluster.version == "current" and shape.brokers > shape.replicas
        and not shape.has_unregistered
    end)
  end,
  run = function(_, cluster, dice)
    local broker = dice:pick(cluster:brokers())
    world.note("Unregister %s", broker)
    world.shape[cluster].has_unregistered = true
    walk.attempt({ BROKER_ID_NOT_REGISTERED = true }, cluster.unregister, cluster, broker)
  end,
}

ACTIONS.change_acl = on_cluster("access_control", access.change_guest)

ACTIONS.change_quota = on_cluster("quotas", function(_, cluster, dice)
  access.draw_quota(cluster, dice)
end)

---@param app App
function chores.walk(app)
  walk.run("chores", app, ACTIONS, { 3, 8, 20 })
  -- Under the lowest limits a backlog could outlast the settling.
  for _, cluster in ipairs(clusters_of(app)) do
    if world.features.throttles then
      set_throttles(cluster, 10000000)
    end
    if world.features.quotas then
      access.lift_quotas(cluster)
    end
  end
end

return chores
