-- Reads a schema file into messages, structs and fields.
--
-- A schema file is a Lua chunk that receives two functions:
--
--   api "Name" { key, versions, flexible, internal, hot, advertised_from, request, response }
--   data "Name" { versions, flexible, fields }
--
-- `flexible` is the first flexible version. A `hot` API gets more and faster code for its newest.
-- Fields are text, one a line, nested by indentation:
--
--   name TYPE [VERSIONS] [null=VERSIONS] [tag=N] [= DEFAULT] [-- comment]
--
-- TYPE is a key of KINDS, or names a struct: with indented lines below, a new one whose C name
-- begins with the message's; without, a `data` of the same file. `[]TYPE` is an array, and `TYPE?`
-- can be null in all versions. VERSIONS is `3`, `3+` or `3-7`; without it a field is in all.
local parse = {}

parse.NEVER = 32767

---@class Kind
---@field c_type string
---@field enum string

---@type table<string, Kind>
parse.KINDS = {
  bool = { c_type = "bool", enum = "WIRE_BOOL" },
  i8 = { c_type = "int8_t", enum = "WIRE_I8" },
  i16 = { c_type = "int16_t", enum = "WIRE_I16" },
  u16 = { c_type = "uint16_t", enum = "WIRE_U16" },
  i32 = { c_type = "int32_t", enum = "WIRE_I32" },
  i64 = { c_type = "int64_t", enum = "WIRE_I64" },
  f64 = { c_type = "double", enum = "WIRE_F64" },
  uuid = { c_type = "struct uuid", enum = "WIRE_UUID" },
  string = { c_type = "const char *", enum = "WIRE_STRING" },
  raw_string = { c_type = "struct bytes", enum = "WIRE_RAW_STRING" },
  bytes = { c_type = "struct bytes", enum = "WIRE_BYTES" },
  records = { c_type = "struct wire_records", enum = "WIRE_RECORDS" },
}

---@class Field
---@field name string
---@field type string a key of KINDS, or the C name of a struct
---@field is_array boolean
---@field is_optional boolean? a struct that can be null, held as an array of at most one
---@field min integer
---@field max integer
---@field nullable_from integer
---@field tag integer?
---@field default string?

---@class Struct
---@field name string
---@field fields Field[]
---@field flexible integer
---@field min integer? set for a whole message
---@field max integer?
---@field is_hot boolean?

---@class Api
---@field name string
---@field c_name string
---@field key integer
---@field min integer
---@field max integer
---@field advertised_from integer
---@field flexible integer
---@field internal boolean

---@class Schema
---@field structs Struct[] each after those that it uses
---@field by_name table<string, Struct>
---@field apis Api[]

---@param name string
---@return string
local function snake_case(name)
  return (name:gsub("(%l)(%u)", "%1_%2"):lower())
end

---@param text string
---@return integer min, integer max
local function parse_versions(text)
  local low, rest = text:match "^(%d+)(.*)$"
  local high = rest == "+" and parse.NEVER or rest == "" and low or rest and rest:match "^%-(%d+)$"
  assert(high, "bad versions: " .. text)
  return tonumber(low, 10), tonumber(tostring(high), 10)
end

---@param line string without comment
---@return Field
local function parse_field(line)
  local words, default = line:match "^(.-)%s+=%s+(%S+)%s*$"
  local name, array, type, nullable, options =
    (words or line):match "^%s*([%w_]+) (%[?%]?)([%w_]+)(%??)(.*)$"
  assert(name, "bad field: " .. line)
  ---@type Field
  local field = {
    name = name, type = type, is_array = array ~= "", default = default,
    min = 0, max = parse.NEVER, nullable_from = nullable ~= "" and 0 or parse.NEVER,
  }
  if nullable ~= "" and not field.is_array and not parse.KINDS[type] then
    field.is_array, field.is_optional, field.nullable_from = true, true, parse.NEVER
  end
  for option in options:gmatch "%S+" do
    local key, value = option:match "^(%a+)=(.+)$"
    if key == "tag" then
      field.tag = tonumber(value, 10)
    elseif key == "null" then
      field.nullable_from = parse_versions(value)
    else
      field.min, field.max = parse_versions(option)
    end
  end
  return field
end

---@param schema Schema
---@param name string
---@param flexible integer
---@return Struct
local function add_struct(schema, name, flexible)
  assert(not schema.by_name[name], "two structs are named " .. name)
  schema.by_name[name] = { name = name, fields = {}, flexible = flexible }
  return schema.by_name[name]
end

---@param schema Schema
---@param name string
---@param options table
---@param text string
---@return Struct
local function parse_message(schema, name, options, text)
  local message = add_struct(schema, name, options.flexible or parse.NEVER)
  message.min, message.max = parse_versions(options.versions)
  local open = { message }
  for line in text:gsub("%-%-[^\n]*", ""):gmatch "[^\n]*%S" do
    local depth = #line:match "^ *" // 2 - 1
    if depth == #open + 1 then
      local siblings = open[#open].fields
      local parent = siblings[#siblings]
      parent.type = name .. "_" .. parent.type
      open[depth] = add_struct(schema, parent.type, message.flexible)
    end
    assert(open[depth], "bad indentation: " .. line)
    table.insert(open[depth].fields, parse_field(line))
    table.move({}, 1, #open, depth + 1, open)
  end
  return message
end

---Lists `struct` after all that it uses.
---@param schema Schema
---@param struct Struct
---@param listed table<Struct, boolean>
local function list_struct(schema, struct, listed)
  if listed[struct] then return end
  listed[struct] = true
  for _, field in ipairs(struct.fields) do
    if not parse.KINDS[field.type] then
      list_struct(schema, assert(schema.by_name[field.type], "unknown type " .. field.type), listed)
    end
  end
  table.insert(schema.structs, struct)
end

---@param path string
---@return Schema
function parse.file(path)
  local schema = { structs = {}, by_name = {}, apis = {} }
  local messages = {}
  local function data(name)
    return function(options)
      table.insert(messages, parse_message(schema, snake_case(name), options, options.fields))
    end
  end
  local function api(name)
    return function(options)
      local c_name = snake_case(name)
      for _, side in ipairs { "request", "response" } do
        table.insert(messages, parse_message(schema, c_name .. "_" .. side, options, options[side]))
        messages[#messages].is_hot = options.hot
      end
      local min, max = parse_versions(options.versions)
      table.insert(schema.apis, {
        name = name, c_name = c_name, key = options.key, min = min, max = max,
        advertised_from = options.advertised_from or min,
        flexible = options.flexible or parse.NEVER, internal = options.internal or false,
      })
    end
  end
  assert(loadfile(path))(api, data)
  local listed = {}
  for _, message in ipairs(messages) do
    list_struct(schema, message, listed)
  end
  return schema
end

return parse
