-- The operator's promotions and reversals. One that is not done in time is aborted.
local sim = require "mirrorsim"
local apps = require "lib.apps"
local dice_for = require "lib.dice"
local mirrors = require "lib.mirrors"
local walk = require "lib.walk"
local workload = require "lib.workload"
local world = require "lib.world"

local planned_moves = {}

---@param app App
---@return table<string, boolean|fun(): any>
local function refusals_of(app)
  local function has_namesake() return #world.select(app.topics, apps.has_namesake) > 0 end
  return {
    -- Its time is short, and faults go on.
    REQUEST_TIMED_OUT = true,
    NETWORK_EXCEPTION = true,
    MIRROR_SOURCE_NOT_AVAILABLE = true,
    -- It is aborted, or the source is a mirror, is not quiet, is fenced or has deleted a topic.
    INVALID_CLUSTER_MIRROR_STATE = true,
    TOPIC_ALREADY_EXISTS = has_namesake,
    INVALID_PARTITIONS = has_namesake,
    -- The service has no rights on mirrors.
    CLUSTER_MIRROR_AUTHORIZATION_FAILED = world.features.access_control or world.features.quotas,
  }
end

---@param link Link
---@return string? refusal
local function abort(link)
  world.note("Abort the promotion of %s", link)
  return walk.attempt({
    INVALID_CLUSTER_MIRROR_STATE = true, -- too late
    TOPIC_NOT_IN_CLUSTER_MIRROR = true,
  }, link.handle.promote, link.handle, { abort = true })
end

---@param app App
---@param link Link
---@param dice Dice
---@return Link? # the way back, if the move is to be a reversal
local function draw_way_back(app, link, dice)
  local can_reverse = link.source.version == "current" and not mirrors.into(app, link.source)
  return dice:one_in(2) and can_reverse
    and mirrors.between(app, link.destination, link.source, dice) or nil
end

---@param app App
---@param link Link
---@param back Link?
---@param timeout number
---@return string? refusal
local function attempt(app, link, back, timeout)
  local handle = link.handle
  if not back then
    return walk.attempt(refusals_of(app), handle.promote, handle, { timeout = timeout })
  end
  local options = { name = back.name, timeout = timeout }
  return walk.attempt(refusals_of(app), handle.reverse, handle, options)
end

---A fence that no mirror has lifted would keep the application from working at its new home.
---@param app App
---@param cluster Cluster
function planned_moves.clear(app, cluster)
  for name in pairs(app.fences[cluster] or {}) do
    cluster:release_holds { mirror = name }
  end
  app.fences[cluster] = nil
end

---@param app App
---@param link Link
---@param start fun(app: App, route: table, dice: Dice)
function planned_moves.run(app, link, start)
  app.move_count = app.move_count + 1
  local dice = dice_for(("%s planned move %d"):format(app.name, app.move_count))
  local from, to = link.source, link.destination
  local back = draw_way_back(app, link, dice)
  sim.phase(("%s of %s from %s to %s"):format(back and "Reversal" or "Promotion", app.name,
    from.name, to.name))
  if from.version == "current" then
    app.started[from] = true
    app.fences[from] = app.fences[from] or {}
    app.fences[from][link.name] = true
  end
  local rival = dice:one_in(4) and sim.spawn(function()
    sim.sleep(dice:seconds(0, 1))
    abort(link)
  end)
  local refusal = attempt(app, link, back, dice:pick { 2, 8, 20 })
  if rival then rival:join() end
  if refusal and not abort(link) then
    return
  end
  mirrors.stop(link)
  if back then -- for the topics that it has not reached, or that are still to come
    start(app, { source = to, destination = from }, dice)
  end
  planned_moves.clear(app, to)
  workload.move(app, to, dice)
end

return planned_moves
