-- A spell in which a mirror is synchronous. It ends with the holds withdrawn, since a sync mirror
-- that a later action paused, failed or deleted would lawfully block its source's writers for good.
local sim = require "mirrorsim"
local mirrors = require "lib.mirrors"
local walk = require "lib.walk"
local world = require "lib.world"

local sync_spells = {}

---@param app App
---@return Link[]
function sync_spells.options(app)
  return world.select(mirrors.running(app), function(link)
    return world.shape[link.source].version == "current" and not next(link.paused)
  end)
end

---@param link Link
local function await_withdrawal(link)
  local function is_ours(hold) return hold.mirror == link.name and hold.kind ~= "fence" end
  local deadline = sim.now() + 300
  while #world.select(link.source:holds(), is_ours) > 0 do
    sim.expect(sim.now() < deadline, ("the sync holds of %s are withdrawn"):format(link.name))
    sim.sleep "2s"
  end
end

---@param link Link
---@param dice Dice
---@param climax fun()? what happens while it is still synchronous
function sync_spells.run(link, dice, climax)
  local config = {
    mode = "sync",
    ["sync.on.outage"] = dice:one_in(3) and "degrade" or "refuse",
    ["sync.timeout.ms"] = dice:pick { 500, 3000, 15000 },
  }
  world.note("Make %s synchronous: %s", link, config)
  link.handle:alter { config = config }
  if walk.rest(dice:seconds(3, 20)) and climax then
    climax()
  end
  world.note("Make %s asynchronous", link)
  link.handle:alter { config = { mode = "async" } }
  await_withdrawal(link)
end

return sync_spells
