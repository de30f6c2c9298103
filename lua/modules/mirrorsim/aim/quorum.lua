-- Plots against the metadata quorum.
local Plot = require "mirrorsim.aim.plot"
local blows = require "mirrorsim.aim.blows"
local draw = require "mirrorsim.aim.draw"

local quorum = {}

--- These let a voter finish the write that it is in, which no other voter then sees.
local SILENCING = { isolate = 6, pause = 1, crash = 1, power_loss = 1 }

---@param event Event
---@return boolean
local function is_victory(event)
  return event.to == "leader"
end

--- Each new leader is struck as it wins, and the one before it is let go, so that a majority stays.
---@param plot Plot
local function depose_each(plot)
  local weights = draw.one_of { SILENCING, SILENCING, blows.SUDDEN }
  local fault = blows.strike(plot, weights, plot.cluster:controller())
  local function depose(event)
    local last = fault
    fault = draw.chance(0.85) and blows.strike(plot, weights, event.node) or nil
    Plot.heal(last)
  end
  while plot:is_on() do
    if not fault then
      plot:sleep(draw.scale(0.001, 1))
      fault = blows.strike(plot, weights, plot.cluster:controller())
    end
    if not plot:at({ "quorum_state" }, 8, is_victory, depose) then
      fault = Plot.heal(fault)
    end
  end
end

--- A minority is away, so each commit rests on all the others. One of those then loses power.
---@param plot Plot
local function thin_out(plot)
  while plot:is_on() do
    local voters, absences = draw.shuffled(plot.cluster:controllers()), {}
    for _ = 1, (#voters - 1) // 2 do
      absences[#absences + 1] = blows.strike(plot, blows.OUT, table.remove(voters))
    end
    plot:at({ "metadata_committed" }, 6)
    plot:sleep(draw.scale(0.002, 1))
    blows.strike(plot, blows.LOSSY, voters[1], draw.scale(0.05, 2))
    plot:sleep(draw.scale(0.5, 4))
    for _, absence in ipairs(absences) do
      Plot.heal(absence)
    end
    plot:sleep(3)
  end
end

---@param plot Plot
function quorum.voters(plot)
  if draw.chance(0.7) and #plot.cluster:controllers() > 1 then
    depose_each(plot)
  else
    thin_out(plot)
  end
end

return quorum
