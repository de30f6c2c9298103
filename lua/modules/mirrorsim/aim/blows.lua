-- Each kind of fault as a blow at one node, with all else about it drawn. A blow that the chaos may
-- not strike, or that has nothing to hit, gives nil.
local Plot = require "mirrorsim.aim.plot"
local draw = require "mirrorsim.aim.draw"
local native = require "mirrorsim.native"
local replicas = require "mirrorsim.replicas"
local tasks = require "mirrorsim.tasks"
local tolerance = require "mirrorsim.aim.tolerance"
local traffic = require "mirrorsim.aim.traffic"

local blows = {}

--- How often each kind is drawn where any will do.
blows.ANY = {
  crash = 8, power_loss = 6, torn_write = 3, wipe = 2, shutdown = 4, pause = 4,
  partition = 8, isolate = 4, bridge = 2, ring = 2, flap = 2, slow_link = 4, reset_connections = 3,
  hold_message = 3, delay_message = 3, drop_response = 3,
  stall_replica = 2, elect = 2, unclean_election = 4,
  slow_disk = 3, disk_full = 2, disk_errors = 2, failing_sync = 2, corrupt = 2,
  clock_jump = 2, clock_drift = 2,
}

--- Those that stop a node's work at once.
blows.SUDDEN =
  { crash = 6, power_loss = 4, torn_write = 2, wipe = 1, pause = 2, isolate = 3, partition = 2 }

--- Those that take a node out, gently or not.
blows.OUT = { shutdown = 6, crash = 4, power_loss = 2, pause = 1, isolate = 2 }

--- Those that take data. A crash stands in where the data cannot be spared.
blows.LOSSY = { power_loss = 6, torn_write = 3, wipe = 3, crash = 1 }

--- Those under which a cluster mostly works on. Slowness widens the windows of other plots.
blows.LINGERING = {
  slow_link = 8, slow_disk = 5, flap = 1, bridge = 1, ring = 1, clock_jump = 2, clock_drift = 2,
  disk_errors = 2, failing_sync = 1, disk_full = 1, corrupt = 4,
}

---@param list Node[]
---@return integer[]
local function indexes_of(list)
  local indexes = {}
  for i, node in ipairs(list) do
    indexes[i] = node._index
  end
  return indexes
end

---@param low number
---@param high number
---@return integer
local function scale_us(low, high)
  return Plot.microseconds(draw.scale(low, high))
end

---@type table<string, fun(plot: Plot, node: Node, kind: string): integer?>
local KINDS = {}

-- ---- Processes ----

local function on_node(_, node, kind)
  return native.fault_on_nodes(kind, { node._index })
end

--- Hitting a node that is down would only keep it down, and never let it recover.
local function on_process(plot, node, kind)
  return node:is_up() and on_node(plot, node, kind) or nil
end

---@param node Node
---@return boolean
local function is_mere_broker(node)
  for _, voter in ipairs(node.cluster and node.cluster:controllers() or { node }) do
    if voter == node then
      return false
    end
  end
  return true
end

local function take_data(plot, node, kind)
  -- Raft promises nothing once a voter forgets its votes and its log.
  if kind == "wipe" and not is_mere_broker(node) then
    return nil
  end
  local is_careful = plot.campaign.is_survivable or tolerance.has_rot(node.cluster)
  if is_careful and not tolerance.can_spare(node) then
    return nil
  end
  local fault = on_node(plot, node, kind)
  tolerance.note(node, fault, false)
  return fault
end

KINDS.crash, KINDS.shutdown, KINDS.pause = on_process, on_process, on_process
KINDS.reset_connections, KINDS.isolate = on_process, on_node
KINDS.power_loss, KINDS.torn_write, KINDS.wipe = take_data, take_data, take_data

-- ---- Links ----

--- One peer, the rest of its cluster, or the targets of another cluster or all clients.
---@param plot Plot
---@param node Node
---@return integer[] near, integer[] far
local function draw_sides(plot, node)
  local stranger = draw.one_of(plot.campaign.targets) or node
  local home = draw.chance(0.6) and plot.cluster or stranger.cluster
  local far = {}
  for _, other in ipairs(home and home._nodes or plot:targets_in(false)) do
    far[#far + 1] = other ~= node and other or nil
  end
  local is_whole = node.cluster and home ~= node.cluster and draw.chance(0.5)
  local near = is_whole and plot:targets_in(node.cluster) or { node }
  return indexes_of(near), indexes_of(draw.chance(0.3) and { draw.one_of(far) } or far)
end

function KINDS.partition(plot, node)
  local near, far = draw_sides(plot, node)
  if draw.chance(0.5) then
    near, far = far, near
  end
  return native.partition_network(near, far, draw.chance(0.4))
end

--- Stalls the traffic between the plot's cluster and another.
---@param plot Plot
---@param other Cluster?
function blows.sever(plot, other)
  if other and plot.campaign.kinds.partition then
    local near, far = indexes_of(plot:targets_in(plot.cluster)), indexes_of(plot:targets_in(other))
    plot:own(native.partition_network(near, far, draw.chance(0.3)))
  end
end

function KINDS.flap(plot, node)
  local near, far = draw_sides(plot, node)
  return native.link_fault(near, far, { period = scale_us(0.1, 8) })
end

function KINDS.slow_link(plot, node)
  local near, far = draw_sides(plot, node)
  return native.link_fault(near, far, {
    latency = scale_us(0.005, 0.6),
    bandwidth = draw.chance(0.3) and draw.between(20000, 1000000) or nil,
    loss = draw.chance(0.3) and 0.1 or nil,
  })
end

local function in_shape(plot, _, kind)
  local members = draw.shuffled(plot:targets_in(plot.cluster))
  local least = kind == "ring" and 4 or 3
  return #members >= least and native.fault_on_nodes(kind, indexes_of(members)) or nil
end

KINDS.bridge, KINDS.ring = in_shape, in_shape

-- ---- Messages ----

---@param kind string
---@param api string
---@param from Node
---@param to Node[]
---@param count integer?
---@return integer
local function message_fault(kind, api, from, to, count)
  local how = { count = count, by = scale_us(0.02, 5) }
  return native.message_fault(kind, api, { from._index }, indexes_of(to), how)
end

local function on_messages(plot, node, kind)
  local route =
    traffic.draw_route(plot.cluster, function(from, to) return from == node or to == node end)
  return route and message_fault(kind, route.api, route.from, { route.to }, draw.between(0, 3))
end

KINDS.hold_message, KINDS.delay_message, KINDS.drop_response = on_messages, on_messages, on_messages

--- Hits the requests of one API from one node.
---@param plot Plot
---@param kind string
---@param what { api: string, from: Node?, to: Node[], count: integer? }
---@return integer?
function blows.on_requests(plot, kind, what)
  local may_hit = what.from and (plot:may_hit(what.from) or plot:may_hit(what.to[1]))
  if may_hit and #what.to > 0 and plot:is_on() and plot.campaign.kinds[kind] then
    return plot:own(message_fault(kind, what.api, what.from, what.to, what.count))
  end
  return nil
end

-- ---- Disks and clocks ----

local function on_disk(_, node, kind)
  local options = {
    latency = kind == "slow_disk" and scale_us(0.01, 1) or nil,
    rate = ({ disk_errors = draw.scale(0.002, 0.1), failing_sync = 0.5 })[kind],
  }
  return node.cluster and native.disk_fault(kind, { node._index }, options) or nil
end

KINDS.slow_disk, KINDS.disk_full = on_disk, on_disk
KINDS.disk_errors, KINDS.failing_sync = on_disk, on_disk

function KINDS.clock_jump(_, node, kind)
  return native.clock_fault(kind, { node._index }, scale_us(0.1, 60) * draw.one_of { -1, 1 })
end

function KINDS.clock_drift(_, node, kind)
  return native.clock_fault(kind, { node._index }, draw.between(-100000, 100000))
end

-- ---- Replicas ----

---@param plot Plot
---@param kind string
---@param node Node?
---@return boolean
local function may_strike(plot, kind, node)
  return plot:is_on() and plot.campaign.kinds[kind] and plot:may_hit(node) or false
end

---@param plot Plot
---@param node Node?
---@param place Spot
---@return integer?
function blows.stall(plot, node, place)
  if node and may_strike(plot, "stall_replica", node) then
    return plot:own(
      native.fault_on_replica("stall_replica", node._index, place.topic, place.partition))
  end
  return nil
end

--- Asks once for a clean election, and does not wait for it.
---@param plot Plot
---@param node Node?
---@param place Spot
---@return integer?
function blows.elect(plot, node, place)
  if not (node and may_strike(plot, "elect", node)) then
    return nil
  end
  local fault = native.fault_on_replica("elect", node._index, place.topic, place.partition)
  plot:own(fault)
  tasks.spawn(function()
    replicas.offer_lead(node, place.topic, place.partition, function()
      return native.is_fault_active(fault)
    end)
    native.heal(fault)
  end)
  return fault
end

--- Runs the blow on one of the partitions that the node has a replica of, beside others.
---@param blow fun(plot: Plot, node: Node, place: Spot): integer?
local function on_a_replica(blow)
  return function(plot, node)
    local hosted = node.cluster and draw.one_of(tolerance.hosted_by(node))
    return hosted and #hosted.state.replicas > 1 and blow(plot, node, hosted) or nil
  end
end

KINDS.stall_replica, KINDS.elect = on_a_replica(blows.stall), on_a_replica(blows.elect)

KINDS.corrupt = on_a_replica(function(_, node, place)
  if not tolerance.can_spare(node) then
    return nil
  end
  -- It fails if the replica holds no batch.
  local has_hit, fault = pcall(native.corrupt, { node._index }, place.topic, place.partition)
  if has_hit then
    tolerance.note(node, fault, true)
  end
  return has_hit and fault or nil
end)

--- It takes its own time, so it is the chaos's and outlives the plot. Internal topics are spared.
---@param plot Plot
---@param node Node?
---@param place Spot
---@return integer?
function blows.usurp(plot, node, place)
  local is_fit = may_strike(plot, "unclean_election", node) and not Plot.is_internal(place.topic)
  for _, replica in ipairs(plot:roles(place).replicas) do
    is_fit = is_fit and plot:may_hit(replica)
  end
  if not (node and is_fit) then
    return nil
  end
  -- It fails while another is under way.
  local has_begun, fault = pcall(native.unclean_election, node.cluster._index, place.topic,
    place.partition, node.id, true)
  if has_begun then
    native.add_to_group(plot.campaign.group, fault)
  end
  return has_begun and native.fault_group() or nil
end

KINDS.unclean_election = on_a_replica(blows.usurp)

-- ---- Striking ----

--- Strikes with one of the kinds that can hit the node.
---@param plot Plot
---@param weights table<string, integer>
---@param node Node?
---@param seconds number? until the plot ends unless given
---@return integer?
function blows.strike(plot, weights, node, seconds)
  local untried = {}
  for kind in pairs(weights) do
    untried[kind] = may_strike(plot, kind, node) or nil
  end
  for kind in function() return draw.weighted(weights, untried) end do
    local fault = KINDS[kind](plot, node --[[@as Node]], kind)
    if fault then
      return plot:own(fault, seconds)
    end
    untried[kind] = nil
  end
  return nil
end

return blows
