local sim = require "mirrorsim"
local faults = require "mirrorsim.faults"

---@param node Node
---@param seconds number
return function(node, seconds)
  local crash = faults.crash(node)
  sim.sleep(seconds)
  crash:heal()
end
