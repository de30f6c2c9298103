-- Which faults a seed suffers. Leaving some kinds and aims out lets the others pile up in ways that
-- a mix of all would seldom reach.
local faults = require "mirrorsim.faults"
local dice_for = require "lib.dice"

local nemesis = {}

-- The percentage of seeds that have each. Most plots need the kinds that are in nearly all.
local KINDS = {
  crash = 80, power_loss = 80, torn_write = 50, wipe = 40, shutdown = 80, pause = 50,
  partition = 60, isolate = 85, bridge = 40, ring = 40, flap = 40, slow_link = 60,
  reset_connections = 90, hold_message = 90, delay_message = 70, drop_response = 90,
  stall_replica = 90, elect = 90, unclean_election = 70,
  slow_disk = 50, disk_full = 25, disk_errors = 25, failing_sync = 25, corrupt = 40,
  clock_jump = 25, clock_drift = 25,
}

local AIMS = {
  anywhere = 70, replicas = 70, handovers = 60, rejoins = 50, outages = 50, cascades = 50,
  coups = 80, quorum = 50,
  elections = 40, transitions = 60, files = 40, requests = 70,
  clients = 70, weather = 40, borders = 35,
}

-- The percentage of seeds that go beyond what Kafka promises to survive.
local RECKLESS = 18

local options

---@param percents table<string, integer>
---@param fallback string for a seed that draws none
---@return string[]
local function draw_subset(percents, fallback)
  local drawn = {}
  for name, percent in pairs(percents) do
    drawn[#drawn + 1] = dice_for("nemesis " .. name):between(1, 100) <= percent and name or nil
  end
  return #drawn > 0 and drawn or { fallback }
end

---Called once, when the clusters exist.
---@param world World
function nemesis.draw(world)
  local dice = dice_for "nemesis"
  options = {
    only = draw_subset(KINDS, "crash"),
    aim = draw_subset(AIMS, "anywhere"),
    survivable = dice:between(1, 100) > RECKLESS,
    clients = not dice:one_in(10),
    intensity = dice:pick { 0.6, 1, 1, 1, 1.5 },
  }
  world.features.unclean_leaders = not options.survivable and dice:one_in(3) or nil
  world.note("Faults: %s", options)
end

---Blocks for that long, and then heals all that it hit.
---@param clusters Cluster[]
---@param seconds number
function nemesis.run(clusters, seconds)
  options.targets, options.duration = clusters, seconds
  faults.chaos(options)
end

local disasters = dice_for "disasters"

---Takes a whole cluster away, as a reason to fail over.
---@param cluster Cluster
---@return Fault
function nemesis.disaster(cluster)
  local kinds = { faults.crash, faults.isolate }
  kinds[3] = not options.survivable and faults.power_loss or nil
  return disasters:pick(kinds)(cluster)
end

return nemesis
