-- An operator's dry runs, whose figures `dry-run-true` judges. They draw from streams of their own.
local sim = require "mirrorsim"
local dice_for = require "lib.dice"
local world = require "lib.world"

local dry_runs = {}

---@param app App
---@param link Link
---@param verb "start"|"stop"|"promote"|"recover"
local function run(app, link, verb)
  world.note("Dry run: %s %s", verb, link)
  local topics = verb == "start" and app.name .. "-.*" or nil
  link.handle[verb](link.handle, { dry_run = true, topics = topics })
end

---Some of the starts into a cluster that has had the topics, which are those that can cut.
---@param app App
---@param link Link
function dry_runs.before_start(app, link)
  local dice = dice_for(("%s dry run at %s"):format(link.name, sim.now()))
  if world.index_of(app.holders, link.destination) and dice:one_in(3) then
    run(app, link, "start")
  end
end

---@type Action
dry_runs.ACTION = {
  weight = 2,
  percent = 50,
  options = function(app) return app.links end,
  run = function(app, link, dice)
    local verb = dice:pick { "stop", "stop", "promote", "recover" }
    run(app, link, link.is_running and verb or "start")
  end,
}

return dry_runs
