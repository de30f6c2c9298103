-- The options of an application's clients. They suit the release of the cluster that is its home.
local sim = require "mirrorsim"
local access = require "lib.access"
local dice_for = require "lib.dice"
local walk = require "lib.walk"
local world = require "lib.world"

local workload = {}

---@param app App
---@param kind string
---@param handle Producer|ConsumerGroup|Processor
---@param options table
---@return RunningClient
local function enlist(app, kind, handle, options)
  local client = {
    kind = kind, name = handle.name, handle = handle, cluster = app.home, options = options,
    app = app,
  }
  world.note("Start %s: %s", client, options)
  table.insert(world.clients, client)
  return client
end

---@param app App
---@param dice Dice
---@return table
local function draw_transactions(app, dice)
  local flow = dice:pick { 1, 2 }
  return {
    flow = app.home.version == "current" and flow or nil,
    duration = dice:pick { "100ms", "500ms", "1s", "4s" },
    timeout = dice:pick { "2s", "5s", "15s", "30s", "60s" },
    aborts = dice:pick { 0, 0.2, 0.5 },
  }
end

---@param app App
---@param dice Dice
---@param group string
---@param options table gains those of a group's members
local function add_membership(app, dice, group, options)
  local version = app.home.version
  options.cluster, options.user = app.home, access.user(dice)
  options.members = dice:pick { 1, 1, 2, 2, 3 }
  -- Classic members must share an assignor. Those of KIP-848 can join either kind.
  local classic = dice_for(group .. " assignor"):pick { "eager", "cooperative" }
  options.protocol = dice:one_in(3) and version == "current" and "consumer" or classic
  options.static = dice:one_in(5) and not world.is_ancient(app.home) or nil
  options.rebalance_timeout = dice:pick { "5s", "20s" }
  if options.protocol == "consumer" then
    options.assignor = dice:pick { "uniform", "range" }
  elseif world.features.short_timeouts then
    options.session_timeout, options.heartbeat_interval = dice:pick { "3s", "6s" }, "1s"
  else
    options.session_timeout = dice:pick { "10s", "45s" }
  end
end

---@param app App
---@param dice Dice
---@return RunningClient
function workload.add_producer(app, dice)
  local options = {
    cluster = app.home,
    topic = world.names(app.inputs),
    user = access.user(dice),
    rate = dice:pick { 1, 3, 6, 12, 25 },
    size = dice:pick { 20, 100, 300 },
    keys = dice:pick(world.features.compaction and { 2, 10, 100 } or { 0, 5, 100 }),
    linger = dice:pick { "0ms", "5ms", "100ms" },
    at = dice:one_in(8) and dice:pick(world.clusters) or nil,
    compression = dice:one_in(4) and dice:pick { "gzip", "snappy", "lz4", "zstd" } or nil,
  }
  if world.features.short_timeouts then
    options.request_timeout = dice:pick { "1s", "2s" }
    options.delivery_timeout = dice:pick { "2500ms", "2500ms", "6s", "2m" }
  end
  if world.features.transactions and not dice:one_in(4) then
    options.transactional = draw_transactions(app, dice)
  elseif world.features.weak_acks then
    options.acks, options.idempotent = dice:pick { 0, 1, 1, "all" }, false
  end
  return enlist(app, "producer", sim.producer(options), options)
end

---Starts members of a group. What they read and how they see transactions is the group's affair.
---@param app App
---@param group string
---@param dice Dice
---@return RunningClient
function workload.add_readers(app, group, dice)
  local is_careful = not dice_for(group):one_in(world.features.transactions and 4 or 2)
  local options = {
    topic = world.names(app.topics),
    isolation = is_careful and "read_committed" or "read_uncommitted",
    commit = dice:pick { "auto", "1s", "300ms", "sync" },
    reset = dice:one_in(10) and "latest" or nil,
    processing_time = dice:one_in(4) and dice:pick { "1ms", "10ms" } or nil,
  }
  options.workers = options.processing_time and dice:one_in(2) and 3 or nil
  add_membership(app, dice, group, options)
  local client = enlist(app, "group", sim.consumer_group(group, options), options)
  client.group = group
  return client
end

---@param app App with an output
---@param dice Dice
---@return RunningClient
function workload.add_processor(app, dice)
  local options = draw_transactions(app, dice)
  options.from, options.to = world.names(app.inputs), app.output.name
  -- One that always outlasts its timeout would never finish.
  options.duration = dice:pick { "100ms", "500ms", "1s" }
  local group = app.name .. "-copiers"
  add_membership(app, dice, group, options)
  return enlist(app, "processor", sim.processor(group, options), options)
end

---@param app App
---@param kind string? all unless given
---@return RunningClient[]
function workload.clients_of(app, kind)
  return world.select(world.clients, function(client)
    return client.app == app and client.kind == (kind or client.kind)
  end)
end

---Takes the client out of the others' hands at once, and returns when it has stopped.
---@param client RunningClient
---@param seconds number that it goes on for
function workload.stop_later(client, seconds)
  world.remove(world.clients, client)
  walk.rest(seconds)
  world.note("Stop %s", client)
  client.handle:stop()
end

---Makes the cluster the application's home. Its clients go there at once, or one by one.
---@param app App
---@param cluster Cluster
---@param dice Dice
function workload.move(app, cluster, dice)
  app.home = cluster
  for _, topic in ipairs(app.topics) do
    topic.home = cluster
  end
  local longest_gap = dice:pick { 0, 0, 1, 4 }
  for _, client in ipairs(dice:some(workload.clients_of(app))) do
    sim.sleep(dice:seconds(0, longest_gap))
    if client.kind == "producer" and dice:one_in(5) and world.index_of(world.clients, client) then
      world.note("Leave %s behind on %s for a while", client, client.cluster)
      sim.spawn(workload.stop_later, client, dice:seconds(2, 20))
      workload.add_producer(app, dice)
    elseif client.cluster ~= cluster and world.index_of(world.clients, client) then
      world.note("Move %s to %s", client, cluster)
      client.cluster = cluster
      client.handle:move_to(cluster)
    end
  end
end

return workload
