-- Which faults a seed suffers, and when.
local faults = require "mirrorsim.faults"
local dice = require "lib.dice" "nemesis"

local nemesis = {}

local kinds, intensity

-- Leaving kinds out lets the others pile up in ways that a mix of all would seldom reach.
local function draw_kinds()
  local drawn = {}
  for _, kind in ipairs { "crash", "power_loss", "partition", "isolate" } do
    drawn[#drawn + 1] = not dice:one_in(3) and kind or nil
  end
  drawn[#drawn + 1] = dice:one_in(8) and "unclean_election" or nil
  return #drawn > 0 and drawn or { "crash" }
end

---Called once, when the clusters exist.
---@param _ World
function nemesis.draw(_)
  kinds, intensity = draw_kinds(), dice:pick { 0.5, 1, 1, 2 }
end

---Blocks for that long, and then heals all that it hit.
---@param clusters Cluster[]
---@param seconds number
function nemesis.run(clusters, seconds)
  faults.chaos { duration = seconds, targets = clusters, only = kinds, intensity = intensity }
end

---Takes a whole cluster away, as a reason to fail over.
---@param cluster Cluster
---@return Fault
function nemesis.disaster(cluster)
  return dice:pick { faults.power_loss, faults.crash, faults.isolate }(cluster)
end

return nemesis
