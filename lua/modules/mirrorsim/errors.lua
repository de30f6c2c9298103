-- Errors that point at the scenario's line and name what would have been right.
local native = require "mirrorsim.native"

local errors = {}

local MAX_SHOWN_BYTES, MAX_SHOWN_ITEMS, MAX_SHOWN_DEPTH = 80, 12, 3
local MAX_LISTED_NAMES = 24

---@param format string
function errors.raise(format, ...)
  error(native.where() .. ": " .. format:format(...), 0)
end

--- Ends the run as failed. No pcall catches that.
---@param kind "expectation"|"invariant"|"timeout"
---@param place string? FILE:LINE, if not the running one
---@param format string
function errors.fail(kind, place, format, ...)
  native.fail(kind, (place or native.where()) .. ": " .. format:format(...))
end

--- A value as a message shows it, cut short if it is large.
---@param value any
---@param depth integer?
---@return string
function errors.show(value, depth)
  depth = depth or 0
  if type(value) == "string" then
    local quoted = ("%q"):format(value:sub(1, MAX_SHOWN_BYTES)):gsub("\n", "n")
    return #value > MAX_SHOWN_BYTES and quoted .. "..." or quoted
  elseif type(value) ~= "table" or native.metafield(value, "__tostring") then
    return tostring(value)
  end
  local items = {}
  for key, item in pairs(value) do
    if #items == MAX_SHOWN_ITEMS or depth == MAX_SHOWN_DEPTH then
      table.insert(items, "...")
      break
    end
    local label = key == #items + 1 and "" or tostring(key) .. " = "
    table.insert(items, label .. errors.show(item, depth + 1))
  end
  return #items == 0 and "{}" or "{ " .. table.concat(items, ", ") .. " }"
end

--- Levenshtein's distance.
---@param a string
---@param b string
---@return integer
local function distance(a, b)
  local row = {}
  for j = 0, #b do
    row[j] = j
  end
  for i = 1, #a do
    local diagonal = row[0]
    row[0] = i
    for j = 1, #b do
      local replaced = diagonal + (a:byte(i) == b:byte(j) and 0 or 1)
      diagonal, row[j] = row[j], math.min(row[j] + 1, row[j - 1] + 1, replaced)
    end
  end
  return row[#b]
end

--- The end of a message about an unknown name. A name that contains the other counts as near.
--- If none is near enough to be a slip of the hand, it lists them all.
---@param name any
---@param known table<string, any> names that start with "_" are private
---@return string
function errors.suggestion(name, known)
  local wrong = tostring(name):sub(1, MAX_SHOWN_BYTES):lower()
  local names, nearest, least = {}, nil, math.huge
  for candidate in pairs(known) do
    if type(candidate) == "string" and candidate:sub(1, 1) ~= "_" then
      local right = candidate:lower()
      local overlaps = right:find(wrong, 1, true) or wrong:find(right, 1, true)
      local cost = distance(wrong, right) / (overlaps and 3 or 1)
      table.insert(names, candidate)
      if cost < least then
        nearest, least = candidate, cost
      end
    end
  end
  if not nearest then
    return "; there are none"
  elseif least <= math.max(2, #wrong / 3) or nearest:lower():find(wrong, 1, true) then
    return ("; did you mean '%s'?"):format(nearest)
  end
  local all = #names > 1 and #names <= MAX_LISTED_NAMES and ", of " .. table.concat(names, ", ")
  return ("; the nearest is '%s'%s"):format(nearest, all or "")
end

---@param what string the call
---@param kind string such as "option"
---@param name any
---@param known table<string, any>
function errors.unknown(what, kind, name, known)
  errors.raise("%s: unknown %s '%s'%s", what, kind, tostring(name), errors.suggestion(name, known))
end

return errors
