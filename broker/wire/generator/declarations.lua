-- Generates the C structs and the tables that describe them.
local parse = require "parse"

local declarations = {}

---@alias Emit fun(format: string, ...: any)

---@param field Field
---@return string
function declarations.c_type(field)
  local kind = parse.KINDS[field.type]
  return kind and kind.c_type or "struct " .. field.type
end

---@param emit Emit
---@param struct Struct
local function emit_struct(emit, struct)
  emit("struct %s {", struct.name)
  for _, field in ipairs(struct.fields) do
    emit("  %s %s%s;", declarations.c_type(field), field.is_array and "*" or "", field.name)
    if field.is_array then emit("  int32_t %s_count;", field.name) end
  end
  if #struct.fields == 0 then emit "  char unused;" end
  emit "};"
  emit("extern const struct %s %s_default;", struct.name, struct.name)
  emit("extern const struct wire_type %s_type;\n", struct.name)
end

---@param emit Emit
---@param schema Schema
function declarations.header(emit, schema)
  emit '#pragma once\n\n#include "broker/wire/codec.h"\n'
  for _, struct in ipairs(schema.structs) do
    emit_struct(emit, struct)
  end
  for _, api in ipairs(schema.apis) do
    emit("enum { API_%s = %d };", api.c_name:upper(), api.key)
    emit("extern const struct wire_api %s_api;", api.c_name)
  end
end

---@param schema Schema
---@param struct Struct
---@return string
local function initializer(schema, struct)
  local parts = {}
  for _, field in ipairs(struct.fields) do
    local value = field.default
    if not field.is_array and schema.by_name[field.type] then
      value = initializer(schema, schema.by_name[field.type])
    elseif not field.is_array and field.type == "string" and field.nullable_from == parse.NEVER then
      value = '""'
    end
    if value then table.insert(parts, (".%s = %s"):format(field.name, value)) end
  end
  return "{" .. (#parts > 0 and table.concat(parts, ", ") or "0") .. "}"
end

---@param emit Emit
---@param schema Schema
---@param struct Struct
function declarations.defaults(emit, schema, struct)
  emit("const struct %s %s_default = %s;\n", struct.name, struct.name, initializer(schema, struct))
end

---@param emit Emit
---@param struct Struct
local function emit_fields(emit, struct)
  emit("static const struct wire_field %s_fields[] = {", struct.name)
  for _, field in ipairs(struct.fields) do
    local kind = parse.KINDS[field.type]
    local place = ("offsetof(struct %s, %s%%s)"):format(struct.name, field.name)
    emit('  {"%s", %s, %s, %s, %s, sizeof(%s), %d, %d, %d, %s, %s},', field.name,
      kind and "NULL" or "&" .. field.type .. "_type", kind and kind.enum or "WIRE_STRUCT",
      place:format "", field.is_array and place:format "_count" or "0", declarations.c_type(field),
      field.min, field.max, field.nullable_from, field.is_array, field.is_optional or false)
  end
  emit "  {0},\n};"
end

---@param emit Emit
---@param struct Struct
function declarations.type(emit, struct)
  local name = struct.name
  emit_fields(emit, struct)
  emit('const struct wire_type %s_type = {"%s", sizeof(struct %s), &%s_default, %s_fields, %d,',
    name, name, name, name, name, #struct.fields)
  if struct.min then
    local coder = struct.is_hot and name .. "_fast" or name
    emit("  %d, %d, encode_%s, decode_%s};\n", struct.min, struct.max, coder, coder)
  else
    emit "  0, 0, NULL, NULL};\n"
  end
end

---@param emit Emit
---@param schema Schema
---@param api Api
function declarations.api(emit, schema, api)
  local throttle_offset = "-1"
  for _, field in ipairs(schema.by_name[api.c_name .. "_response"].fields) do
    if field.name == "throttle_time_ms" and field.type == "i32" then
      throttle_offset = ("offsetof(struct %s_response, throttle_time_ms)"):format(api.c_name)
    end
  end
  emit('const struct wire_api %s_api = {"%s", %d, %d, %d, %d, %d, %s,', api.c_name, api.name,
    api.key, api.min, api.max, api.advertised_from, api.flexible, api.internal)
  emit("  &%s_request_type, &%s_response_type, %s};", api.c_name, api.c_name, throttle_offset)
end

---@param emit Emit
---@param apis Api[]
function declarations.index(emit, apis)
  emit '#include "broker/wire/codec.h"\n'
  for _, api in ipairs(apis) do
    emit("extern const struct wire_api %s_api;", api.c_name)
  end
  emit "\nconst struct wire_api *const wire_apis[] = {"
  for _, api in ipairs(apis) do
    emit("  &%s_api,", api.c_name)
  end
  emit "  NULL,\n};\n\nconst struct wire_api *wire_api_of_key(int16_t key) {\n  switch (key) {"
  for _, api in ipairs(apis) do
    emit("  case %d: return &%s_api;", api.key, api.c_name)
  end
  emit "  default: return NULL;\n  }\n}"
end

return declarations
