-- Classes and modules on which a misspelt name is an error that names the nearest right one.
local errors = require "mirrorsim.errors"

local object = {}

---@type table<table, table> each class's metatable
local metatables = {}

---@param value any
---@param class table
---@return boolean
function object.is(value, class)
  return getmetatable(value) == metatables[class]
end

---@param instance table
---@param class table
---@return table<string, true>
local function names_of(instance, class)
  local names = {}
  for _, owner in ipairs { instance, class } do
    for name in pairs(owner) do
      names[name] = true
    end
  end
  return names
end

--- A table to put methods in. Since reading a missing field is an error, use `false` for none.
---@param kind string such as "cluster"
---@return table
function object.class(kind)
  local class = {}
  local metatable = { __name = kind }
  function metatable.__tostring(instance)
    return rawget(instance, "name") or kind
  end
  function metatable.__index(instance, name)
    local method = class[name]
    if not method then
      errors.unknown(kind, "method or field", name, names_of(instance, class))
    end
    return function(self, ...)
      if not object.is(self, class) then
        errors.raise("call %s:%s(...) with a colon, not a dot", kind, name)
      end
      return method(self, ...)
    end
  end
  metatables[class] = metatable
  return class
end

---@generic T
---@param class T
---@param fields table
---@return T
function object.new(class, fields)
  return setmetatable(fields, metatables[class])
end

---@generic T
---@param what string
---@param kind string what its keys are, such as "function"
---@param fields T
---@return T
function object.strict(what, kind, fields)
  return setmetatable(fields, {
    __index = function(_, name) errors.unknown(what, kind, name, fields) end,
  })
end

return object
