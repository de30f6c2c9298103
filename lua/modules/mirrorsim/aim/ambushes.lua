-- Plots that strike one node at a time, at any moment or at a chosen one.
local blows = require "mirrorsim.aim.blows"
local draw = require "mirrorsim.aim.draw"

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
    local servers, clients = plot:targets_in(plot.cluster), plot:targets_in(false)
    local victims = #clients > 0 and (#servers == 0 or draw.chance(0.25)) and clients or servers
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

--- One fault that lasts, under which the other plots go on.
---@param plot Plot
function ambushes.weather(plot)
  blows.strike(plot, blows.LINGERING, draw.one_of(plot:targets_in(plot.cluster)))
end

--- The cluster is cut off from another, so that a mirror between them falls behind or misses news.
---@param plot Plot
function ambushes.borders(plot)
  local abroad = {}
  for _, node in ipairs(plot.campaign.targets) do
    abroad[#abroad + 1] = node.cluster ~= plot.cluster and node.cluster or nil
  end
  blows.sever(plot, draw.one_of(abroad))
end

-- ---- Moments ----

local ELECTIONS = {
  "leader_elected", "replica_role", "isr_shrank", "isr_expanded", "log_truncated",
  "controller_active", "broker_registered", "broker_fenced", "broker_unfenced",
}

local TRANSITIONS = {
  { "mirror_state", "mirror_step", "mirror_joint", "mirror_epoch_bumped", "partition_access",
    "cut_recorded", "log_salvaged", "log_cut", "mirror_offsets_synced" },
  { "transaction_state", "marker_written" },
  { "group_state", "group_member_fenced", "coordinator_state" },
  { "log_cleaned", "log_start_raised", "log_recovered", "snapshot_written", "snapshot_loaded" },
  { "topic_created", "topic_deleted", "replicas_changed" },
}

--- The chance falls with each sighting, so that frequent moments do not crowd out the rare ones.
---@param plot Plot
---@param moment string
---@return boolean
local function is_novel(plot, moment)
  local sightings = plot.campaign.sightings
  sightings[moment] = (sightings[moment] or 1) + 1
  return draw.chance(1 / sightings[moment])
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
    local has_struck = plot:at(names, 5, function(event)
      return is_novel(plot, event.name .. (event.to or ""))
    end, strike)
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

--- A node dies amid a change to its files: a roll, a swap, a truncation, a checkpoint, or the
--- recovery from its last death.
---@param plot Plot
function ambushes.files(plot)
  local function strike(node)
    local seconds = draw.scale(0.02, 2)
    blows.strike(plot, { crash = 1 }, node, seconds)
    if draw.chance(0.5) then
      plot:sleep(0) -- a disk cannot lose power within a call to it
      blows.strike(plot, { power_loss = 2, torn_write = 1 }, node, seconds)
    end
  end
  while plot:is_on() do
    if plot:at_file(5, function(moment) return is_novel(plot, moment) end, strike) then
      plot:sleep(draw.chance(0.3) and 0.01 or draw.between(2.0, 8.0))
    end
  end
end

return ambushes
