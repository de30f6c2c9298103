-- Plots against one partition that is being written to.
local Plot = require "mirrorsim.aim.plot"
local blows = require "mirrorsim.aim.blows"
local draw = require "mirrorsim.aim.draw"

local partitions = {}

local CHANGES = { "leader_elected", "replica_role", "isr_shrank", "isr_expanded", "log_truncated" }

--- Longer than a broker's usual session.
local PATIENCE = 12

--- Keeps a replica from copying, in silence or while its leader still hears its fetches.
---@param plot Plot
---@param replica Node
---@param place Spot
---@return integer?
local function hamper(plot, replica, place)
  local fetches = { api = "Fetch", from = replica, to = {} }
  for _, other in ipairs(plot:roles(place).replicas) do
    fetches.to[#fetches.to + 1] = other ~= replica and other or nil
  end
  local kind = draw.weighted { stall_replica = 6, drop_response = 2, delay_message = 1 }
  return kind ~= "stall_replica" and blows.on_requests(plot, kind --[[@as string]], fetches)
    or blows.stall(plot, replica, place)
    or blows.on_requests(plot, "hold_message", fetches)
end

--- Makes a leader and the controller disagree about the ISR: either hears late of the other.
---@param plot Plot
---@param leader Node?
---@return integer? # the fault on its proposals
---@return integer? # that on its metadata
local function estrange(plot, leader)
  local voters = plot.cluster:controllers()
  local kind = draw.weighted { hold_message = 3, delay_message = 1, drop_response = 1 }
  ---@cast kind string
  return blows.on_requests(plot, kind, { api = "AlterPartition", from = leader, to = voters }),
    kind == "drop_response"
      and blows.on_requests(plot, "hold_message", { api = "Fetch", from = leader, to = voters })
    or nil
end

---@param plot Plot
---@param place Spot
local function move_leader(plot, place)
  local roles = plot:roles(place)
  if not (draw.chance(0.75) and blows.elect(plot, draw.one_of(roles.in_sync), place)) then
    blows.strike(plot, blows.OUT, roles.leader, draw.scale(0.1, 6))
  end
end

--- A random walk. At each step, replicas lose or regain their way to the leader, and leadership may
--- move. A step comes after a pause, or inside the partition's next change.
---@param plot Plot
function partitions.replicas(plot)
  local place = plot:busy_partition()
  if not place then
    return
  end
  local grip, churn = draw.one_of { 0.4, 0.6, 0.9 }, draw.one_of { 0.2, 0.5, 0.9 }
  local unrest, patience = draw.one_of { 0.2, 0.5 }, draw.one_of { 0.2, 0.8 }
  local hampers, proposals, metadata = {}, nil, nil
  local function step()
    local roles = plot:roles(place)
    for _, replica in ipairs(roles.replicas) do
      if hampers[replica.id] == nil or draw.chance(unrest) then
        Plot.heal(hampers[replica.id])
        hampers[replica.id] = draw.chance(grip) and hamper(plot, replica, place) or false
      end
    end
    if proposals and draw.chance(0.5) then
      Plot.heal(proposals)
      proposals, metadata = nil, Plot.heal(metadata)
    elseif not proposals and draw.chance(0.1) then
      proposals, metadata = estrange(plot, roles.leader)
    end
    if draw.chance(churn) then
      move_leader(plot, place)
    end
  end
  while plot:is_on() do
    if not (next(hampers) and draw.chance(patience)) then
      step()
      plot:sleep(draw.scale(0.05, 1.5))
    elseif not plot:at(CHANGES, PATIENCE / 2, Plot.about(place), step) then
      step()
    end
  end
end

--- Again and again, leadership passes to a follower that lacks the latest writes, and all is well
--- at once. Whoever still waits for those writes sees others committed in their place.
---@param plot Plot
function partitions.handovers(plot)
  local place = plot:busy_partition()
  while place and plot:is_on() do
    local heir = draw.one_of(plot:roles(place).in_sync)
    local lag = heir and hamper(plot, heir, place)
    plot:sleep(draw.scale(0.1, 1.5))
    if not blows.elect(plot, heir, place) then
      blows.strike(plot, blows.OUT, plot:roles(place).leader, draw.scale(0.1, 2))
    end
    plot:at({ "leader_elected" }, 4, Plot.about(place))
    Plot.heal(lag)
    plot:sleep(draw.scale(0.1, 2))
    place = draw.chance(0.3) and plot:busy_partition() or place
  end
end

--- Takes a follower out, and waits until it has left the ISR.
---@param plot Plot
---@param place Spot
---@param follower Node?
---@param act function? called inside that change
---@return integer?
local function expel(plot, place, follower, act)
  local fault = draw.chance(0.4) and blows.stall(plot, follower, place)
    or blows.strike(plot, blows.OUT, follower)
  plot:at({ "isr_shrank" }, PATIENCE, Plot.about(place), act)
  return fault
end

--- A follower leaves the ISR, and its way back is disturbed: the leader and the controller hear
--- late of each other, and the follower fails again meanwhile.
---@param plot Plot
function partitions.rejoins(plot)
  local place = plot:busy_partition()
  while place and plot:is_on() do
    local follower = draw.one_of(plot:roles(place).followers)
    local absence = expel(plot, place, follower)
    plot:sleep(draw.scale(0.05, 1))
    local proposals, metadata = estrange(plot, plot:roles(place).leader)
    Plot.heal(absence)
    if not plot:await_hit(proposals, PATIENCE) then
      plot:at({ "isr_expanded" }, 2, Plot.about(place))
    end
    local relapse = follower and draw.chance(0.8) and hamper(plot, follower, place)
    if draw.chance(0.6) and blows.strike(plot, blows.LOSSY, follower, draw.scale(0.02, 1)) then
      plot:at({ "broker_ready" }, PATIENCE, function(event) return event.node == follower end)
    end
    plot:sleep(draw.scale(0.02, 1))
    Plot.heal(proposals)
    Plot.heal(metadata)
    plot:sleep(draw.scale(0.02, 1))
    if draw.chance(0.3) then
      move_leader(plot, place)
    end
    Plot.heal(relapse)
  end
end

--- One replica is away for long, and is made the leader as soon as it is back.
---@param plot Plot
---@param seconds number the plot's length
function partitions.outages(plot, seconds)
  local place = plot:busy_partition()
  local replica = place and draw.one_of(plot:roles(place).replicas)
  if not (place and replica) then
    return
  end
  local absence = draw.chance(0.3) and blows.stall(plot, replica, place)
    or blows.strike(plot, blows.OUT, replica)
  plot:sleep(0.7 * seconds)
  Plot.heal(absence)
  plot:at({ "isr_expanded" }, seconds, Plot.about(place), function()
    blows.elect(plot, replica, place)
  end)
end

--- The replicas fail one after the other, the last with a loss of data, and return in any order.
---@param plot Plot
function partitions.cascades(plot)
  local place = plot:busy_partition()
  if not place then
    return
  end
  local absences = {}
  for _, follower in ipairs(draw.shuffled(plot:roles(place).followers)) do
    absences[#absences + 1] = expel(plot, place, follower)
  end
  plot:sleep(draw.scale(0.01, 1))
  absences[#absences + 1] = blows.strike(plot, blows.LOSSY, plot:roles(place).leader)
  for _, absence in ipairs(draw.shuffled(absences)) do
    plot:sleep(draw.scale(0.1, 4))
    Plot.heal(absence)
  end
end

--- An unclean election takes back records that others have already read or mirrored.
---@param plot Plot
function partitions.coups(plot)
  local place = plot:busy_partition(true)
  if place then
    blows.usurp(plot, draw.one_of(plot:roles(place).followers), place)
  end
end

return partitions
