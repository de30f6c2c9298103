-- A random walk over actions, and the refusals that an action may lawfully meet.
local sim = require "mirrorsim"
local dice_for = require "lib.dice"
local world = require "lib.world"

local walk = {}

---@class Action
---@field weight integer
---@field percent integer? of the walks that have it at all; 70 unless given
---@field options fun(app: App): any[] what it could be done to now
---@field run fun(app: App, option: any, dice: Dice)

---@param name string of the walk
---@param actions table<string, Action>
---@return table<string, integer> weights of those that this walk has
local function draw_repertoire(name, actions)
  local weights = {}
  for key, action in pairs(actions) do
    local dice = dice_for(name .. " has " .. key)
    if dice:between(1, 100) <= (action.percent or 70) then
      weights[key] = action.weight * dice:pick { 1, 1, 3 }
    end
  end
  return weights
end

---@param app App
---@param actions table<string, Action>
---@param repertoire table<string, integer>
---@param dice Dice
local function step(app, actions, repertoire, dice)
  local weights, options = {}, {}
  for key, weight in pairs(repertoire) do
    options[key] = actions[key].options(app)
    weights[key] = #options[key] > 0 and weight or nil
  end
  if next(weights) then
    local key = dice:weighted(weights)
    actions[key].run(app, dice:pick(options[key]), dice)
  end
end

---Takes one action after another until the deadline. One in four follows the last at once.
---@param name string
---@param app App
---@param actions table<string, Action>
---@param longest_gaps number[] in seconds, of which the walk draws one
function walk.run(name, app, actions, longest_gaps)
  name = app.name .. " " .. name
  local repertoire = draw_repertoire(name, actions)
  local longest_gap = dice_for(name):pick(longest_gaps)
  for count = 1, math.maxinteger do
    local dice = dice_for(name .. count)
    if not walk.rest(dice:seconds(0, dice:one_in(4) and 0.1 or longest_gap)) then
      return
    end
    sim.spawn(step, app, actions, repertoire, dice):join()
  end
end

---Sleeps, but not past the deadline.
---@param seconds number
---@return boolean has_time_left
function walk.rest(seconds)
  local left = world.deadline - sim.now()
  sim.sleep(math.max(0, math.min(seconds, left)))
  return seconds < left and not world.is_calm
end

---Makes a call that may be refused. Any other error ends the run.
---@param is_lawful table<string, boolean|fun(): any> by error code; asked after the refusal
---@param call function
---@return string? code of the refusal
function walk.attempt(is_lawful, call, ...)
  local has_worked, message = pcall(call, ...)
  if has_worked then
    return nil
  end
  local code = tostring(message):match ": (%u[%u_]+%u)%f[^%w_]"
  local verdict = is_lawful[code]
  if not verdict or (verdict ~= true and not verdict()) then
    error(message, 0)
  end
  sim.note("Refused, with cause: " .. message:gsub("^.-:%d+: ", ""))
  return code
end

return walk
