-- Random streams by name. What one part of the scenario draws never shifts the draws of another,
-- so a run that is replayed without some fault or client stays otherwise the same.
local sim = require "mirrorsim"

local seed = sim.random(0, 1 << 62)

---@class Dice
---@field private state integer
local Dice = {}
Dice.__index = Dice

---SplitMix64.
---@private
---@return integer
function Dice:next()
  self.state = self.state + 0x9e3779b97f4a7c15 + sim.salt()
  local bits = (self.state ~ (self.state >> 30)) * 0xbf58476d1ce4e5b9
  bits = (bits ~ (bits >> 27)) * 0x94d049bb133111eb
  return (bits ~ (bits >> 31)) >> 1
end

---@param low integer
---@param high integer inclusive
---@return integer
function Dice:between(low, high)
  return low + self:next() % (high - low + 1)
end

---@param low number
---@param high number
---@return number seconds in whole milliseconds
function Dice:seconds(low, high)
  return self:between(math.floor(low * 1000), math.floor(high * 1000)) / 1000
end

---@param count integer
---@return boolean
function Dice:one_in(count)
  return self:between(1, count) == 1
end

---@generic T
---@param list T[]
---@return T? # nil if the list is empty, which takes a draw all the same
function Dice:pick(list)
  return list[self:between(1, math.max(#list, 1))]
end

---@generic T
---@param weights table<T, integer> at least one of them positive
---@return T
function Dice:weighted(weights)
  local total = 0
  for _, weight in pairs(weights) do
    total = total + weight
  end
  local left = self:between(1, total)
  for choice, weight in pairs(weights) do
    left = left - weight
    if left <= 0 then
      return choice
    end
  end
end

---@generic T
---@param list T[]
---@param count? integer all unless given
---@return T[] # that many of its items, in a random order
function Dice:some(list, count)
  local left, drawn = table.move(list, 1, #list, 1, {}), {}
  for i = 1, math.min(count or #list, #list) do
    drawn[i] = table.remove(left, self:between(1, #left))
  end
  return drawn
end

---@param name string the same name gives the same stream, from its start
---@return Dice
return function(name)
  local dice = setmetatable({ state = seed }, Dice)
  for i = 1, #name do
    dice.state = dice:next() ~ name:byte(i)
  end
  return dice
end
