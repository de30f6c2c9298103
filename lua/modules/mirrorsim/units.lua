-- Checks of quantities: strings with units, or numbers of seconds and bytes.
local check = require "mirrorsim.check"
local errors = require "mirrorsim.errors"
local native = require "mirrorsim.native"

local units = {}

---@alias Duration string|number such as "250ms" or "1m30s", or seconds
---@alias Size string|integer such as "16KiB", or bytes
---@alias Bandwidth string|number such as "100MB/s" or "100Mbit/s", or bytes a second

units.SECOND = 1000000

local TIMES = { us = 1, ms = 1e3, s = 1e6, m = 60e6, h = 3600e6, d = 86400e6 }
local SIZES = {
  B = 1, kB = 1e3, KB = 1e3, MB = 1e6, GB = 1e9, TB = 1e12,
  KiB = 2 ^ 10, MiB = 2 ^ 20, GiB = 2 ^ 30, TiB = 2 ^ 40,
}
local BANDWIDTHS = {
  ["bit/s"] = 1 / 8, ["kbit/s"] = 1e3 / 8, ["Kbit/s"] = 1e3 / 8,
  ["Mbit/s"] = 1e6 / 8, ["Gbit/s"] = 1e9 / 8,
  kbps = 1e3 / 8, Kbps = 1e3 / 8, Mbps = 1e6 / 8, Gbps = 1e9 / 8,
}
for name, bytes in pairs(SIZES) do
  BANDWIDTHS[name .. "/s"] = bytes
end

--- The sum of the terms, or nil if the text is something else.
---@param text string
---@param what string
---@param scales table<string, number>
---@return number?
local function sum_of_terms(text, what, scales)
  local sum, position = nil, 1
  while position <= #text do
    local digits, unit, after = text:match("^%s*([%d.]+)%s*([%a/]+)%s*()", position)
    if not (digits and tonumber(digits)) then
      return nil
    elseif not scales[unit] then
      errors.unknown(what, "unit", unit, scales)
    end
    sum, position = (sum or 0) + tonumber(digits) * scales[unit], after
  end
  return sum
end

---@class Quantity
---@field scales table<string, number>
---@field plain number the scale of a bare number
---@field example string
---@field low integer
---@field high integer
---@field range string

---@param quantity Quantity
---@return Check
local function check_of(quantity)
  return function(value, what)
    local amount = (type(value) == "number" or type(value) == "string") and tonumber(value)
    amount = amount and amount * quantity.plain
      or type(value) == "string" and sum_of_terms(value, what, quantity.scales)
    if not amount then
      check.refuse(value, what, quantity.example)
    elseif not (amount >= quantity.low and amount <= quantity.high) then
      check.refuse(value, what, quantity.range)
    end
    return math.floor(amount + 0.5)
  end
end

local DURATION = 'a duration such as "250ms" or "1m30s", or a number of seconds'

--- Gives microseconds.
units.duration = check_of {
  scales = TIMES, plain = TIMES.s, example = DURATION,
  low = 0, high = native.time_limit(),
  range = ("from 0 to %d days"):format(native.time_limit() // TIMES.d),
}

local setting_duration = check_of {
  scales = TIMES, plain = TIMES.s, example = DURATION,
  low = 0, high = 1 << 60, range = "shorter",
}

--- Gives bytes.
units.size = check_of {
  scales = SIZES, plain = 1.0, example = 'a size such as "16KiB", or a number of bytes',
  low = 0, high = 1 << 50, range = "from 0 to 1024TiB",
}

--- Gives bytes a second.
units.bandwidth = check_of {
  scales = BANDWIDTHS, plain = 1.0, example = 'a bandwidth such as "100MB/s" or "100Mbit/s"',
  low = 1, high = 1 << 40, range = "from 1B/s to 1TiB/s",
}

--- Gives milliseconds, rounded up.
---@type Check
function units.milliseconds(value, what)
  return (units.duration(value, what) + 999) // 1000
end

---@param key string
---@param value any
---@param what string
---@return string
local function setting_text(key, value, what)
  if type(value) == "string" and value:find "^%d.*%a$" then
    if key:find "%.ms$" then
      value = setting_duration(value, what) // 1000
    elseif key:find "%.bytes" then
      value = units.size(value, what)
    end
  end
  if type(value) == "number" then
    return tostring(math.tointeger(value) or value)
  elseif type(value) ~= "boolean" and (type(value) ~= "string" or value:find "\0") then
    check.refuse(value, what, "a string, a number or a boolean")
  end
  return tostring(value)
end

--- Gives a list of { name, value }, as text. Keys of milliseconds and bytes may have units.
---@type Check
function units.config(value, what)
  local settings = {}
  for key, setting in pairs(check.table(value, what)) do
    check.name(key, what .. ": a key")
    local text = setting_text(key, setting, ("%s '%s'"):format(what, key))
    table.insert(settings, { name = key, value = text })
  end
  return settings
end

--- For messages, such as "1.5s".
---@param microseconds integer
---@return string
function units.show(microseconds)
  return ("%gs"):format(microseconds / units.SECOND)
end

return units
