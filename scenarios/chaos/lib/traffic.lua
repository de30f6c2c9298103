-- An application's life: its launch, bursts and idle spells, and clients that come and go.
local sim = require "mirrorsim"
local apps = require "lib.apps"
local dice_for = require "lib.dice"
local walk = require "lib.walk"
local workload = require "lib.workload"
local world = require "lib.world"

local traffic = {}

local MAX_PRODUCERS, MAX_READERS = 3, 3

---Creates the topics that are not late, and starts the first clients.
---@param app App
function traffic.launch(app)
  for _, topic in ipairs(app.topics) do
    if not topic.is_late then
      apps.create(topic, dice_for("create " .. topic.name))
    end
  end
  for i = 1, dice_for(app.name .. " producers"):pick { 1, 1, 2 } do
    workload.add_producer(app, dice_for(app.name .. " producer " .. i))
  end
  workload.add_readers(app, app.name .. "-readers", dice_for(app.name .. " first readers"))
  local dice = dice_for(app.name .. " first auditors")
  if dice:one_in(4) then
    workload.add_readers(app, app.name .. "-auditors", dice)
  end
  if app.output then
    workload.add_processor(app, dice_for(app.name .. " processor"))
  end
end

---@param app App
---@return RunningClient[]
local function producers_of(app)
  return workload.clients_of(app, "producer")
end

---@param producer RunningClient
---@param rate number
---@param seconds number
local function change_rate(producer, rate, seconds)
  world.note("%s writes %s records a second for %s s", producer, rate, seconds)
  producer.handle:set_rate(rate)
  walk.rest(seconds)
  producer.handle:set_rate(producer.options.rate)
end

-- A member whose leave was lost, or a static one, counts until its session ends. A group that never
-- committed, or whose deletion is repeated, is not found.
local GROUP_REFUSALS =
  { NON_EMPTY_GROUP = true, GROUP_SUBSCRIBED_TO_TOPIC = true, GROUP_ID_NOT_FOUND = true }

---@param app App
---@param group string
---@param cluster Cluster
---@param dice Dice
local function forget(app, group, cluster, dice)
  local topic = dice:pick(app.topics)
  if dice:one_in(2) or world.is_ancient(cluster) then
    world.note("Delete the group %s on %s", group, cluster)
    walk.attempt(GROUP_REFUSALS, cluster.delete_group, cluster, group)
  elseif apps.has(cluster, topic) and not topic.is_claimed then
    world.note("Delete the offset of %s in %s-0 on %s", group, topic, cluster)
    apps.claim(topic, walk.attempt, GROUP_REFUSALS, cluster.delete_offset, cluster, group,
      topic.name, 0)
  end
end

---@type table<string, Action>
local ACTIONS = {}

ACTIONS.burst = {
  weight = 3,
  options = producers_of,
  run = function(_, producer, dice)
    change_rate(producer, dice:pick { 100, 400 }, dice:seconds(0.05, 0.5))
  end,
}

ACTIONS.idle = {
  weight = 2,
  options = producers_of,
  run = function(_, producer, dice) change_rate(producer, 0, dice:seconds(1, 12)) end,
}

ACTIONS.add_producer = {
  weight = 2,
  options = function(app) return { #producers_of(app) < MAX_PRODUCERS or nil } end,
  run = function(app, _, dice) workload.add_producer(app, dice) end,
}

-- A new producer has a new id, and starts its sequences afresh.
ACTIONS.replace_producer = {
  weight = 2,
  options = producers_of,
  run = function(app, producer, dice)
    workload.add_producer(app, dice)
    sim.spawn(workload.stop_later, producer, 0)
  end,
}

ACTIONS.add_readers = {
  weight = 2,
  options = function(app)
    local has_room = #workload.clients_of(app, "group") < MAX_READERS
    return has_room and { app.name .. "-readers", app.name .. "-auditors" } or {}
  end,
  run = workload.add_readers,
}

ACTIONS.stop_readers = {
  weight = 2,
  percent = 50,
  options = function(app) return workload.clients_of(app, "group") end,
  run = function(app, readers, dice)
    workload.stop_later(readers, 0)
    if dice:one_in(3) then
      forget(app, readers.group, readers.cluster, dice)
    end
    if #workload.clients_of(app, "group") == 0 then
      walk.rest(dice:seconds(0, 15))
      workload.add_readers(app, readers.group, dice)
    end
  end,
}

---@param topic Topic
local function create_late(topic)
  local dice = dice_for("create " .. topic.name)
  sim.sleep(dice:seconds(0, dice:pick { 2, 2, 20 }))
  apps.create(topic, dice)
end

---@param app App
function traffic.walk(app)
  local creations = {}
  for _, topic in ipairs(app.topics) do
    creations[#creations + 1] = topic.is_late and sim.spawn(apps.claim, topic, create_late, topic)
      or nil
  end
  walk.run("traffic", app, ACTIONS, { 6, 15, 40 })
  for _, creation in ipairs(creations) do
    creation:join()
  end
end

return traffic
