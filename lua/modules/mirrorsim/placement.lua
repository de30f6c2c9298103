-- For the calls that place replicas, on a cluster whose brokers may not all have registered.
local nodes = require "mirrorsim.nodes"
local tasks = require "mirrorsim.tasks"
local units = require "mirrorsim.units"

local placement = {}

local BOOT_US = 30 * units.SECOND

---@param cluster Cluster
---@param counts_down_ones boolean
---@return boolean
local function all_brokers_serve(cluster, counts_down_ones)
  for _, broker in ipairs(cluster._brokers) do
    if not nodes.is_serving(broker) and (counts_down_ones or broker:is_up()) then
      return false
    end
  end
  return true
end

--- Otherwise the first brokers to register would get all of the first topic.
---@param cluster Cluster
function placement.await_boot(cluster)
  if not cluster._has_booted then
    tasks.poll(function() return all_brokers_serve(cluster, false) end, BOOT_US)
    cluster._has_booted = true
  end
end

--- Placement fails for good only if it would fail with every broker there.
---@param cluster Cluster
---@param replicas integer
---@return fun(failure: Failure): boolean?
function placement.retries(cluster, replicas)
  local was_short = not all_brokers_serve(cluster, true)
  return function(failure)
    local lacked_brokers = was_short or not all_brokers_serve(cluster, true)
    was_short = not all_brokers_serve(cluster, true)
    -- They may have come and gone while the request was on its way.
    lacked_brokers = lacked_brokers or failure.message == "all brokers are fenced"
    local is_placement = failure.code:find "^INVALID_REPLICA"
    return is_placement and lacked_brokers and replicas <= #cluster._brokers or nil
  end
end

return placement
