-- The main task: builds the scenario's globals, runs it, and ends with the settling phase.
local native = ...

-- Built-in modules have globals of their own, so a scenario can neither break nor reach them.
local built_in = { ["mirrorsim.native"] = native }

---@param name string
function require(name) -- luacheck: ignore 121
  built_in[name] = built_in[name] or native.load_built_in(name)()
  return built_in[name]
end

local library = require "mirrorsim.library"
local globals = library.globals {
  mirrorsim = require "mirrorsim",
  ["mirrorsim.faults"] = require "mirrorsim.faults",
}
native.load_scenario(globals)()

native.cancel_other_tasks()
require("mirrorsim.events").cancel_all()
library.check_metatables()
require("mirrorsim.variation").check_overrides()
require("mirrorsim.judging").conclude()
native.finish()
