-- Plots that strike one node or request at a time, at any moment or at a chosen one.
local Plot = require "mirrorsim.aim.plot"
local blows = require "mirrorsim.aim.blows"
local draw = require "mirrorsim.aim.draw"
local traffic = require "mirrorsim.aim.traffic"

local ambushes = {}

--- Mostly within the quorum's timeouts, and at times beyond a broker's session.
---@return number
local function draw_duration()
  return draw.chance(0.6) and draw.scale(0.02, 2) or draw.between(2.0, 12.0)
end

--- Plain faults, on clients too, in bursts that hit a recovery that is under way.
---@param plot Plot
function ambushes.anywhere(plot)
  while plot:is_on() do
    local victims = plot:targets_in(not draw.chance(0.25) and plot.cluster)
    if draw.chance(0.08) then
      local kind = draw.weighted(blows.SUDDEN, plot.campaign.kinds) or "crash"
      local duration = draw_duration()
      for _, victim in ipairs(victims) do
        blows.strike(plot, { [kind] = 1 }, victim, duration)
      end
    else
      local victim = draw.chance(0.2) and plot.cluster:controller() or draw.one_of(victims)
      blows.strike(plot, blows.ANY, victim, draw_duration())
    end
    plot:sleep(draw.chance(0.3) and draw.scale(0.001, 0.5) or draw.between(1.0, 5.0))
  end
end

-- ---- Moments ----

local ELECTIONS = {
  "leader_elected", "replica_role", "isr_shrank", "isr_expanded", "log_truncated",
  "controller_active", "broker_registered", "broker_fenced", "broker_unfenced",
}

local TRANSITIONS = {
  { "mirror_state", "mirror_step", "mirror_joint", "mirror_epoch_bumped", "partition_access",
    "cut_recorded", "log_cut", "mirror_offsets_synced" },
  { "transaction_state", "marker_written" },
  { "group_state", "group_member_fenced", "coordinator_state" },
  { "log_cleaned", "log_start_raised", "log_recovered", "snapshot_written", "snapshot_loaded" },
  { "topic_created", "topic_deleted", "replicas_changed" },
}

--- The chance falls with each sighting, so that frequent moments do not crowd out the rare ones.
---@param plot Plot
---@param event Event
---@return boolean
local function is_novel(plot, event)
  local sightings, key = plot.campaign.sightings, event.name .. (event.to or "")
  sightings[key] = (sightings[key] or 1) + 1
  return draw.chance(1 / sightings[key])
end

--- Mostly the node in which it happens, or else one whose help it needs.
---@param plot Plot
---@param event Event
---@return Node?
local function draw_victim(plot, event)
  local roles = event.partition and plot:roles(event --[[@as Spot]])
  local role = draw.weighted { node = 5, leader = 2, follower = 2, controller = 1, client = 1 }
  return role == "leader" and (roles and roles.leader or plot.cluster._brokers[event.broker or 0])
    or role == "follower" and roles and draw.one_of(roles.followers)
    or role == "controller" and plot.cluster:controller()
    or role == "client" and draw.one_of(plot:targets_in(false))
    or event.node
end

--- Strikes inside a moment or just after it, and often again at what that strike has caused.
---@param plot Plot
---@param names string[]
local function lie_in_wait(plot, names)
  local function strike(event)
    local victim, weights = draw_victim(plot, event), draw.one_of { blows.SUDDEN, blows.ANY }
    if draw.chance(0.4) then
      plot:sleep(draw.scale(0.0002, 0.05))
    end
    blows.strike(plot, weights, victim, draw_duration())
  end
  while plot:is_on() do
    local has_struck = plot:at(names, 5, function(event) return is_novel(plot, event) end, strike)
    while has_struck and draw.chance(0.4) do
      local consequences = draw.one_of { names, ELECTIONS }
      has_struck = plot:at(consequences, 12, function() return draw.chance(0.3) end, strike)
    end
    plot:sleep(has_struck and draw.between(1.0, 6.0) or 0)
  end
end

---@param plot Plot
function ambushes.elections(plot)
  lie_in_wait(plot, ELECTIONS)
end

---@param plot Plot
function ambushes.transitions(plot)
  local names = {}
  for _, family in ipairs(TRANSITIONS) do
    table.move(family, 1, draw.chance(0.6) and #family or 0, #names + 1, names)
  end
  lie_in_wait(plot, names)
end

-- ---- Requests ----

---@param plot Plot
---@param kind string
---@param route TrafficRoute
---@param count integer?
---@return integer?
local function on_route(plot, kind, route, count)
  local to = plot:may_hit(route.from) and plot.cluster._nodes or { route.to }
  local what = { api = route.api, from = route.from, to = to, count = count }
  return blows.on_requests(plot, kind, what)
end

---@type table<string, fun(plot: Plot, route: TrafficRoute)>
local TRICKS = {}

--- One request is held while its sender tries again or restarts, and arrives out of its time.
function TRICKS.straggler(plot, route)
  local hold = on_route(plot, "hold_message", route, 1)
  if plot:await_hit(hold, 3) then
    blows.strike(plot, { reset_connections = 8, crash = 1 }, route.from, draw.scale(0.02, 1))
    plot:sleep(draw.scale(0.2, 6))
  end
  Plot.heal(hold)
end

--- All are held or late, until their sender may have given up.
function TRICKS.backlog(plot, route)
  local fault = on_route(plot, draw.chance(0.7) and "hold_message" or "delay_message", route)
  plot:sleep(plot:await_hit(fault, 3) and draw.scale(1, 12) or 0)
  Plot.heal(fault)
end

function TRICKS.lost_reply(plot, route)
  local drop = on_route(plot, "drop_response", route, draw.between(1, 3))
  plot:sleep(plot:await_hit(drop, 3) and draw.scale(0.1, 1) or 0)
  Plot.heal(drop)
end

--- Either end fails between a request and its reply.
function TRICKS.interruption(plot, route)
  plot:at_request(route, 3, function()
    local victim = draw.chance(0.6) and route.to or route.from
    if draw.chance(0.7) then
      plot:sleep(draw.scale(0.00005, 0.003))
    end
    blows.strike(plot, blows.SUDDEN, victim, draw.scale(0.02, 4))
  end)
end

---@param plot Plot
function ambushes.requests(plot)
  local function is_exposed(from, to)
    return plot:may_hit(from) or plot:may_hit(to)
  end
  while plot:is_on() do
    local route = traffic.draw_route(plot.cluster, is_exposed)
    local trick = draw.weighted { straggler = 5, backlog = 2, lost_reply = 2, interruption = 2 }
    if route then
      TRICKS[trick](plot, route)
    end
    plot:sleep(draw.scale(0.1, 2))
  end
end

return ambushes
