-- Aimed chaos. Each cluster gets plots in lanes, one at a time in each: a plot that drives it
-- somewhere, one that lies in wait, one against its clients, and a lasting fault. Which plots come,
-- and when, depends on the seed alone.
local Plot = require "mirrorsim.aim.plot"
local ambushes = require "mirrorsim.aim.ambushes"
local blows = require "mirrorsim.aim.blows"
local draw = require "mirrorsim.aim.draw"
local native = require "mirrorsim.native"
local nodes = require "mirrorsim.nodes"
local partitions = require "mirrorsim.aim.partitions"
local quorum = require "mirrorsim.aim.quorum"
local requests = require "mirrorsim.aim.requests"
local tasks = require "mirrorsim.tasks"
local traffic = require "mirrorsim.aim.traffic"

local aim = {}

---@class Aim
---@field run fun(plot: Plot, seconds: number)
---@field shortest number
---@field longest number
---@field needs string? a kind of fault, without which it is not drawn

---@type table<string, Aim>
aim.PLOTS = {
  anywhere = { run = ambushes.anywhere, shortest = 8, longest = 20 },
  replicas = { run = partitions.replicas, shortest = 8, longest = 20 },
  handovers = { run = partitions.handovers, shortest = 6, longest = 15 },
  rejoins = { run = partitions.rejoins, shortest = 15, longest = 25 },
  outages = { run = partitions.outages, shortest = 12, longest = 35 },
  cascades = { run = partitions.cascades, shortest = 12, longest = 25 },
  coups = { run = partitions.coups, shortest = 8, longest = 20, needs = "unclean_election" },
  quorum = { run = quorum.voters, shortest = 10, longest = 25 },
  elections = { run = ambushes.elections, shortest = 8, longest = 20 },
  transitions = { run = ambushes.transitions, shortest = 10, longest = 25 },
  files = { run = ambushes.files, shortest = 8, longest = 20 },
  requests = { run = requests.of_anyone, shortest = 10, longest = 25 },
  clients = { run = requests.of_clients, shortest = 15, longest = 35 },
  weather = { run = ambushes.weather, shortest = 3, longest = 20 },
  borders = { run = ambushes.borders, shortest = 1, longest = 12, needs = "partition" },
}

local LANES = {
  { anywhere = 4, replicas = 5, handovers = 3, rejoins = 2, outages = 3, cascades = 1, coups = 6,
    quorum = 3 },
  { elections = 1, transitions = 3, files = 2, requests = 3 },
  { clients = 1 },
  { weather = 2, borders = 1 },
}

aim.KINDS = blows.ANY

---@param campaign Campaign
---@param cluster Cluster
---@param weights table<string, integer>
---@param spec AimSpec
local function run_lane(campaign, cluster, weights, spec)
  local allowed = {}
  for name in pairs(spec.aims) do
    local kind = aim.PLOTS[name].needs
    allowed[name] = not kind or spec.kinds[kind]
  end
  tasks.sleep(draw.scale(0.01, 2))
  while native.is_fault_active(campaign.group) do
    local chosen = aim.PLOTS[draw.weighted(weights, allowed) or false]
    if not chosen then
      return
    end
    local seconds = draw.between(chosen.shortest + 0.0, chosen.longest)
    tasks.spawn(chosen.run, Plot.new(campaign, cluster, seconds), seconds)
    -- At the usual intensity, the cluster has a few seconds to recover between two plots.
    tasks.sleep((seconds + draw.between(1.0, 6.0)) / spec.intensity)
  end
end

---@param indexes integer[]?
---@return Node[]
local function targets_of(indexes)
  if indexes then
    table.sort(indexes)
    return nodes.all_at(indexes)
  end
  local targets = {}
  for index = 0, native.cluster_count() - 1 do
    local own = nodes.clusters[index]._nodes
    table.move(own, 1, #own, #targets + 1, targets)
  end
  return targets
end

---@class AimSpec
---@field aims table<string, true>
---@field kinds table<string, true>
---@field targets integer[]? the nodes of the clusters that exist unless given
---@field hits_clients boolean all of them, beside the targets
---@field intensity number
---@field is_survivable boolean

---@param spec AimSpec
---@return Campaign
local function campaign_of(spec)
  local targets, is_target, client_count = {}, {}, 0
  local function adopt(node)
    targets[#targets + 1] = not is_target[node._index] and node or nil
    is_target[node._index] = true
  end
  for _, node in ipairs(targets_of(spec.targets)) do
    adopt(node)
  end
  return {
    group = native.fault_group(),
    targets = targets,
    is_target = is_target,
    adopt_clients = function()
      while spec.hits_clients and client_count < #nodes.of_clients do
        client_count = client_count + 1
        adopt(nodes.of_clients[client_count])
      end
    end,
    kinds = spec.kinds,
    is_survivable = spec.is_survivable,
    sightings = {},
  }
end

--- Returns at once, with the handle that ends it.
---@param spec AimSpec
---@return integer
function aim.start(spec)
  local campaign, stages = campaign_of(spec), {}
  for _, node in ipairs(campaign.targets) do
    if node.cluster then
      stages[node.cluster._index] = node.cluster
    end
  end
  traffic.watch()
  -- With clients alone as targets, any cluster's moments will do.
  for _, cluster in pairs(next(stages) and stages or nodes.clusters) do
    for _, weights in ipairs(LANES) do
      tasks.spawn(run_lane, campaign, cluster, weights, spec)
    end
  end
  return campaign.group
end

return aim
