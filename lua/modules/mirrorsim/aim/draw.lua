-- The draws that plots make. Times are in seconds.
local variation = require "mirrorsim.variation"

local draw = {}

draw.between = variation.random

---@param share number
---@return boolean
function draw.chance(share)
  return math.random() < share
end

--- Nil if the list is empty.
---@generic T
---@param list T[]
---@return T
function draw.one_of(list)
  return list[#list > 0 and variation.random(1, #list) or 1]
end

--- A name, by its share of the weights. Nil if none is allowed.
---@param weights table<string, integer>
---@param allowed table<string, true>? all unless given
---@return string?
function draw.weighted(weights, allowed)
  local names, total = {}, 0
  for name, weight in pairs(weights) do
    if not allowed or allowed[name] then
      names[#names + 1], total = name, total + weight
    end
  end
  local rest = math.random() * total
  for _, name in ipairs(names) do
    rest = rest - weights[name]
    if rest < 0 then
      return name
    end
  end
  return nil
end

--- Each order of magnitude is as likely as the next, since races have all sizes.
---@param low number above 0
---@param high number
---@return number
function draw.scale(low, high)
  local doublings = 0
  while low * (2 << doublings) < high do
    doublings = doublings + 1
  end
  local from = low * (1 << variation.random(0, doublings))
  return from + (math.min(2 * from, high) - from) * math.random()
end

---@generic T
---@param list T[]
---@return T[] # a new list
function draw.shuffled(list)
  local result = {}
  for i, item in ipairs(list) do
    table.insert(result, variation.random(1, i), item)
  end
  return result
end

return draw
