-- The build's entry to the codec generator:
--
--   main.lua messages SCHEMA.lua OUT      writes OUT.h and OUT.c
--   main.lua index OUT.c SCHEMA.lua...    writes the table of all APIs
package.path = arg[0]:gsub("main%.lua$", "?.lua")
local declarations = require "declarations"
local functions = require "functions"
local parse = require "parse"

---@param path string
---@param write fun(emit: Emit)
local function generate(path, write)
  local lines = { "/* Generated from broker/wire/schema/. Do not edit. */" }
  write(function(format, ...) table.insert(lines, format:format(...)) end)
  local file = assert(io.open(path, "w"))
  assert(file:write(table.concat(lines, "\n"), "\n"))
  assert(file:close())
end

---@param schema Schema
---@param out string
local function generate_messages(schema, out)
  generate(out .. ".h", function(emit) declarations.header(emit, schema) end)
  generate(out .. ".c", function(emit)
    emit('#include "%s.h"\n\n#include "broker/wire/primitives.h"\n', out:match "[^/]*$")
    for _, struct in ipairs(schema.structs) do
      declarations.defaults(emit, schema, struct)
      functions.encoder(emit, schema, struct)
      functions.decoder(emit, struct)
      if struct.is_hot then functions.fast_paths(emit, struct) end
      declarations.type(emit, struct)
    end
    for _, api in ipairs(schema.apis) do
      declarations.api(emit, schema, api)
    end
  end)
end

if arg[1] == "messages" then
  generate_messages(parse.file(arg[2]), arg[3])
else
  local apis = {}
  for i = 3, #arg do
    local more = parse.file(arg[i]).apis
    table.move(more, 1, #more, #apis + 1, apis)
  end
  table.sort(apis, function(a, b) return a.key < b.key end)
  generate(arg[2], function(emit) declarations.index(emit, apis) end)
end
