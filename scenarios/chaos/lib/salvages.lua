-- An operator who exports what the mirrors' cuts have kept. cut-salvaged judges each export.
local sim = require "mirrorsim"
local dice_for = require "lib.dice"
local walk = require "lib.walk"

local salvages = {}

---@param link Link
local function export(link)
  walk.attempt({
    -- Another task may have deleted it, and a broker may not yet have heard of its creation.
    UNKNOWN_CLUSTER_MIRROR = true,
  }, link.handle.salvaged, link.handle, { records = true })
end

---In some seeds, exports now and then while the faults go on. Returns at once.
---@param app App
function salvages.watch(app)
  local dice = dice_for(app.name .. " exports")
  if dice:one_in(4) then
    sim.spawn(function()
      while walk.rest(dice:seconds(5, 30)) do
        local link = dice:pick(app.links)
        if link then
          export(link)
        end
      end
    end)
  end
end

---Once all has settled.
---@param app App
function salvages.export_all(app)
  for _, link in ipairs(app.links) do
    link.handle:salvaged { records = true }
  end
end

return salvages
