-- The requests that have lately flowed, and the moment at which the next one arrives.
local draw = require "mirrorsim.aim.draw"
local native = require "mirrorsim.native"
local nodes = require "mirrorsim.nodes"
local units = require "mirrorsim.units"

local traffic = {}

local LATELY_US = 5 * units.SECOND

---@class TrafficRoute
---@field api string
---@field from Node
---@field to Node

--- What to call at the next request, by route.
---@type table<string, function[]>
local awaited = {}

function traffic.watch()
  native.watch_traffic(function(route)
    local key = ("%s %d %d"):format(route.api, route.from, route.to)
    local calls = awaited[key] or {}
    awaited[key] = nil
    for _, call in ipairs(calls) do
      call()
    end
  end)
end

--- Calls `fn` once, before the receiver sees the request.
---@param route TrafficRoute
---@param fn function
function traffic.on_next(route, fn)
  local key = ("%s %d %d"):format(route.api, route.from._index, route.to._index)
  awaited[key] = awaited[key] or {}
  local strand = native.new_strand()
  table.insert(awaited[key], function() native.spawn(fn, strand) end)
  native.await_request(route.api, route.from._index, route.to._index)
end

--- A request that only asks can do the least harm by coming late or twice, and records the most.
---@param api string
---@return integer
local function weight_of(api)
  for _, start in ipairs { "ApiVersions", "Describe", "Find", "List", "Metadata", "Sasl" } do
    if api:sub(1, #start) == start then
      return 1
    end
  end
  return api == "Produce" and 15 or (api == "Fetch" or api:find "Heartbeat$") and 3 or 6
end

---@type table<string, integer> what weight_of() has said
local api_weights = {}

--- One of the routes into the cluster. A rare API is as likely as a frequent one.
---@param cluster Cluster
---@param accepts fun(from: Node, to: Node): boolean
---@return TrafficRoute?
function traffic.draw_route(cluster, accepts)
  local routes, weights = {}, {}
  for _, route in ipairs(native.routes(cluster._index, native.now() - LATELY_US)) do
    local api, from, to = route.api, nodes.at(route.from), nodes.at(route.to)
    if accepts(from, to) then
      if not routes[api] then
        api_weights[api] = api_weights[api] or weight_of(api)
        routes[api], weights[api] = {}, api_weights[api]
      end
      table.insert(routes[api], { api = api, from = from, to = to })
    end
  end
  local api = draw.weighted(weights)
  return api and draw.one_of(routes[api])
end

return traffic
