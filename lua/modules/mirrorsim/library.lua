-- Lua's standard library without what reaches outside the run or differs between processes.
-- Loading this module also makes those repairs for the other built-in modules.
local native = require "mirrorsim.native"

local library = {}

local raw = { tostring = tostring, format = string.format }

---@param text string
local function raise(text)
  error(native.where() .. ": " .. text, 0)
end

local ADDRESSED = { table = true, ["function"] = true, thread = true }

---@param value any
---@return string stand-in for its address
local function address_of(value)
  return raw.format("0x%08x", native.serial(value))
end

---@param value any
---@return string
local function text_of(value)
  if not ADDRESSED[type(value)] or native.metafield(value, "__tostring") ~= nil then
    return raw.tostring(value)
  end
  local name = native.metafield(value, "__name")
  return (type(name) == "string" and name or type(value)) .. ": " .. address_of(value)
end

---@param template string
---@return boolean
local function may_show_address(template, ...)
  for i = 1, select("#", ...) do
    if ADDRESSED[type((select(i, ...)))] then
      return true
    end
  end
  return template:find "%%[-+ #%d.]*p" ~= nil
end

---@param template string
---@return string
local function format(template, ...)
  if type(template) ~= "string" or not may_show_address(template, ...) then
    return raw.format(template, ...)
  end
  local arguments, taken = table.pack(...), 0
  template = template:gsub("(%%[-+ #%d.]*)(.)", function(flags, conversion)
    taken = taken + (conversion == "%" and 0 or 1)
    if conversion == "p" or (conversion == "s" and ADDRESSED[type(arguments[taken])]) then
      arguments[taken] = (conversion == "p" and address_of or text_of)(arguments[taken])
      return flags .. "s"
    end
    return false
  end)
  return raw.format(template, table.unpack(arguments, 1, arguments.n))
end

--- A merge sort, since Lua's own picks pivots by the clock. It is stable.
---@param list any[]
---@param is_before (fun(a: any, b: any): boolean)?
local function sort(list, is_before)
  is_before = is_before or function(a, b) return a < b end
  local count = #list
  local from, to, width = table.move(list, 1, count, 1, {}), {}, 1
  while width < count do
    for start = 1, count, 2 * width do
      local middle = math.min(start + width, count + 1)
      local stop = math.min(middle + width, count + 1)
      local left, right = start, middle
      for at = start, stop - 1 do
        if left < middle and (right == stop or not is_before(from[right], from[left])) then
          to[at], left = from[left], left + 1
        else
          to[at], right = from[right], right + 1
        end
      end
    end
    from, to, width = to, from, 2 * width
  end
  table.move(from, 1, count, 1, list)
end

--- As Lua's, but drawn from the run's seed.
---@param low integer?
---@param high integer?
---@return number
local function random(low, high)
  if not low then
    return native.random(0, (1 << 53) - 1) / (1 << 53)
  elseif low == 0 and not high then
    return native.random(math.mininteger, math.maxinteger)
  elseif not high then
    low, high = 1, low
  end
  if not (math.tointeger(low) and math.tointeger(high) and low <= high) then
    raise "math.random: the interval must be of whole numbers, and not empty"
  end
  return native.random(low, high)
end

for owner, repairs in native.pairs {
  [_G] = { pairs = native.pairs, next = native.next, tostring = text_of },
  [string] = { format = format, dump = false },
  [table] = { sort = sort },
  [math] = { random = random, randomseed = false },
  -- With a task's own thread, a scenario could resume or close it behind the scheduler's back.
  [coroutine] = { running = false },
} do
  for name, repair in native.pairs(repairs) do
    owner[name] = repair or nil
  end
end

-- Every metatable that the scenario has set, and where.
local metatables = setmetatable({}, { __mode = "k" })

---@param metatable table
---@param place string
local function check_metatable(metatable, place)
  if rawget(metatable, "__gc") ~= nil or rawget(metatable, "__mode") ~= nil then
    error(place .. ": __gc and __mode depend on the collector's timing, and are not allowed", 0)
  end
end

local function set_metatable(object, metatable)
  if type(metatable) == "table" then
    metatables[metatable] = metatables[metatable] or native.where()
    check_metatable(metatable, metatables[metatable])
  end
  return setmetatable(object, metatable)
end

--- Catches a metatable that was made weak after it was set.
function library.check_metatables()
  for metatable, place in pairs(metatables) do
    check_metatable(metatable, place)
  end
end

local function print_line(...)
  local words = table.pack(...)
  for i = 1, words.n do
    words[i] = text_of(words[i])
  end
  native.print(table.concat(words, "\t"))
end

---@param globals table
---@param loaded table<string, any>
---@return fun(name: string): any
local function require_into(globals, loaded)
  local loading = {}
  return function(name)
    if type(name) ~= "string" then
      raise "require: the module's name must be a string"
    elseif loaded[name] ~= nil then
      return loaded[name]
    elseif loading[name] then
      raise(("module '%s' is required while it is still loading"):format(name))
    elseif name:find "^mirror_?sim" and not pcall(native.load_module, globals, name) then
      require("mirrorsim.errors").unknown("require", "module", name, loaded)
    end
    local chunk = native.load_module(globals, name)
    loading[name] = true
    local _ <close> = setmetatable({}, { __close = function() loading[name] = nil end })
    local module = chunk(name)
    loaded[name] = module == nil or module
    return loaded[name]
  end
end

local KEPT = [[
  _VERSION assert coroutine error getmetatable ipairs math next pairs pcall rawequal rawget rawlen
  rawset select string table tonumber tostring type utf8 xpcall
]]

--- The scenario's globals.
---@param modules table<string, table> the built-in ones that it may require
---@return table
function library.globals(modules)
  local globals = { setmetatable = set_metatable, print = print_line }
  for name in KEPT:gmatch "%S+" do
    globals[name] = _G[name]
  end
  globals._G = globals
  globals.require = require_into(globals, modules)
  function globals.load(chunk, name, _, environment)
    return load(chunk, name, "t", environment or globals)
  end
  return globals
end

return library
