-- Plots against the requests of one API at a time.
local Plot = require "mirrorsim.aim.plot"
local blows = require "mirrorsim.aim.blows"
local draw = require "mirrorsim.aim.draw"
local traffic = require "mirrorsim.aim.traffic"

local requests = {}

--- How long a trick waits for a request to come.
local PATIENCE = 2

---@param plot Plot
---@param kind string
---@param route TrafficRoute
---@param count integer?
---@return integer?
local function on_route(plot, kind, route, count)
  local to = plot:may_hit(route.from) and plot.cluster._nodes or { route.to }
  local what = { api = route.api, from = route.from, to = to, count = count }
  return blows.on_requests(plot, kind, what)
end

---@type table<string, fun(plot: Plot, route: TrafficRoute)>
local TRICKS = {}

--- One request is held while its sender tries again or restarts, and arrives out of its time.
function TRICKS.straggler(plot, route)
  local hold = on_route(plot, "hold_message", route, 1)
  if plot:await_hit(hold, PATIENCE) then
    blows.strike(plot, { reset_connections = 8, crash = 1 }, route.from, draw.scale(0.02, 1))
    plot:sleep(draw.scale(0.2, 6))
  end
  Plot.heal(hold)
end

--- All are held or late, until their sender may have given up.
function TRICKS.backlog(plot, route)
  local fault = on_route(plot, draw.chance(0.7) and "hold_message" or "delay_message", route)
  plot:sleep(plot:await_hit(fault, PATIENCE) and draw.between(1.0, 9.0) or 0)
  Plot.heal(fault)
end

function TRICKS.lost_reply(plot, route)
  local drop = on_route(plot, "drop_response", route, draw.between(1, 3))
  plot:sleep(plot:await_hit(drop, PATIENCE) and draw.scale(0.1, 1) or 0)
  Plot.heal(drop)
end

--- Either end fails between a request and its reply.
function TRICKS.interruption(plot, route)
  plot:at_request(route, PATIENCE, function()
    local victim = draw.chance(0.6) and route.to or route.from
    if draw.chance(0.7) then
      plot:sleep(draw.scale(0.00005, 0.003))
    end
    blows.strike(plot, blows.SUDDEN, victim, draw.scale(0.02, 4))
  end)
end

---@param plot Plot
---@param accepts fun(from: Node, to: Node): boolean
---@param weights table<string, integer> of the tricks
local function play_tricks(plot, accepts, weights)
  while plot:is_on() do
    local route = traffic.draw_route(plot.cluster, accepts)
    if route then
      TRICKS[draw.weighted(weights)](plot, route)
    end
    plot:sleep(draw.scale(0.1, 2))
  end
end

---@param plot Plot
function requests.of_anyone(plot)
  play_tricks(plot, function(from, to) return plot:may_hit(from) or plot:may_hit(to) end,
    { straggler = 5, backlog = 2, lost_reply = 2, interruption = 2 })
end

--- These leave the brokers alone, so they can go on beside any other plot.
---@param plot Plot
function requests.of_clients(plot)
  play_tricks(plot, function(from) return not from.cluster and plot:may_hit(from) end,
    { straggler = 3, backlog = 5, lost_reply = 2 })
end

return requests
