-- An operator who verifies the mirrors now and then. The checker verify-true judges the verdicts.
local sim = require "mirrorsim"
local dice_for = require "lib.dice"
local walk = require "lib.walk"
local world = require "lib.world"

local verifying = {}

---Another operator may delete the mirror, and it may not have found a topic yet.
---@param app App
---@param link Link
---@param timeout number in seconds
local function verify(app, link, timeout)
  world.note("Verify %s", link)
  walk.attempt({
    UNKNOWN_CLUSTER_MIRROR = function() return link.is_deleted end,
    TOPIC_NOT_IN_CLUSTER_MIRROR = true,
  }, link.handle.verify, link.handle, { topics = app.name .. "-.*", timeout = timeout })
end

---@param app App
---@return boolean
local function has_verifier(app)
  return dice_for(app.name .. " has a verifier"):one_in(3)
end

---@param app App
function verifying.watch(app)
  local dice = dice_for(app.name .. " verifications")
  while has_verifier(app) and walk.rest(dice:seconds(0, 15)) do
    local link, timeout = dice:pick(app.links), dice:pick { 2, 10 }
    if link then
      verify(app, link, timeout)
    end
  end
end

---Once all has settled, a partition that is MIRRORING is the same as its source's, unless nothing
---is left to compare.
---@param app App
function verifying.expect_same(app)
  for _, link in ipairs(has_verifier(app) and app.links or {}) do
    local is_mirroring, is_level = {}, link.is_running and not link.was_repaired
    for _, row in ipairs(is_level and link.handle:describe() or {}) do
      is_mirroring[row.topic .. " " .. row.partition] = row.state == "MIRRORING" or nil
    end
    for _, row in ipairs(next(is_mirroring) and link.handle:verify { timeout = 10 } or {}) do
      local is_gone = row.fromOffset > 0 and row.fromOffset >= row.destinationEnd
      sim.expect(row.verdict == "SAME" or is_gone
        or not is_mirroring[row.topic .. " " .. row.partition],
        ("verifying %s-%d of %s gives %s: %s"):format(row.topic, row.partition, link.name,
          row.verdict, row.reason))
    end
  end
end

return verifying
