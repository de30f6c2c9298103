-- What the simulated clients do not do: ask for the latest offsets, and delete keys.
local sim = require "mirrorsim"
local apps = require "lib.apps"
local dice_for = require "lib.dice"
local walk = require "lib.walk"
local world = require "lib.world"

local onlookers = {}

local MAX_LOOKUPS = 4

-- These calls claim no topic, so they meet deletions. They stay few, and never hold up the end.
local function refusals_of(topic)
  return { UNKNOWN_TOPIC_OR_PARTITION = function() return topic.was_deleted end }
end

---A monitor asks now and then, and as soon as a partition has a new leader.
---@param app App
local function look_up_offsets(app)
  local dice, running = dice_for(app.name .. " lookups"), 0
  local function look_up(cluster, topic, partition)
    if running < MAX_LOOKUPS and not world.is_calm
      and partition < cluster:partition_count(topic.name) then
      running = running + 1
      walk.attempt(refusals_of(topic), cluster.offsets, cluster, topic.name, partition)
      running = running - 1
    end
  end
  for _, topic in ipairs(app.topics) do
    sim.on("replica_role", { topic = topic.name, to = "leader" }, function(event)
      sim.sleep(0)
      look_up(event.cluster, topic, event.partition)
    end)
  end
  while walk.rest(dice:seconds(0.5, 6)) do
    local topic = dice:pick(app.topics)
    sim.spawn(look_up, dice:pick(app.holders), topic, dice:between(0, topic.partitions - 1))
  end
end

---Writes to a partition, unless a mirror makes it read-only first.
---@param app App
---@param cluster Cluster
---@param topic Topic
---@param partition integer
---@param records table[]
function onlookers.write(app, cluster, topic, partition, records)
  local refusals = refusals_of(topic)
  refusals.POLICY_VIOLATION = function() return app.started[cluster] end
  walk.attempt(refusals, cluster.produce, cluster, topic.name, partition, records)
end

---Sets and deletes a few keys of its own, so seldom that a value outlasts a replica's absence.
---@param app App
---@param topic Topic
local function write_tombstones(app, topic)
  local dice, is_set = dice_for(topic.name .. " tombstones"), {}
  for count = 1, math.maxinteger do
    if not walk.rest(dice:seconds(0, 3)) then
      return
    end
    local key = "switch-" .. dice:between(1, 6)
    if apps.has(app.home, topic) then
      is_set[key] = not is_set[key]
      local record = { key = key, value = is_set[key] and "on " .. count or nil }
      onlookers.write(app, app.home, topic, 0, { record })
    end
  end
end

---Returns at once, and goes on until the deadline.
---@param app App
function onlookers.watch(app)
  if world.features.lookups then
    sim.spawn(look_up_offsets, app)
  end
  for _, topic in ipairs(app.topics) do
    if topic.compacted then
      sim.spawn(write_tombstones, app, topic)
    end
  end
end

return onlookers
