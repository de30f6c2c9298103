-- Slips in a scenario that would let it pass without testing what it was written for.
local errors = require "mirrorsim.errors"
local native = require "mirrorsim.native"
local nodes = require "mirrorsim.nodes"

local slips = {}

---@alias NameKind "topic"|"group"

--- What the scenario has made or given to a client, even to one that a replay leaves out.
---@type table<NameKind, table<string, true>>
local used = { topic = {}, group = {} }

--- The first line that asked for each name's measures.
---@type table<NameKind, table<string, string>>
local measured = { topic = {}, group = {} }

---@param kind NameKind
---@param name string
function slips.note_used(kind, name)
  used[kind][name] = true
end

---@param filter table of sim.measures, checked
function slips.note_measured(filter)
  for kind, places in pairs(measured) do
    local name = filter[kind]
    if name and not places[name] then
      places[name] = native.where()
    end
  end
end

--- A misspelt name measures zeros. This waits for the end, as a topic may be measured before it is
--- made.
function slips.check_measured()
  for kind, places in pairs(measured) do
    for name, place in pairs(places) do
      if not used[kind][name] and not native.applications_know(name) then
        local format = "%s: sim.measures: the scenario has no %s '%s'%s"
        error(format:format(place, kind, name, errors.suggestion(name, used[kind])), 0)
      end
    end
  end
end

--- Of each client that got nowhere with a topic, on the cluster where it ended.
function slips.warn_of_clients()
  for _, use in ipairs(native.topic_uses()) do
    local cluster = nodes.clusters[use.cluster].name
    if use.sent > 0 and use.acked == 0 then
      local format = "%s wrote to '%s' on %s, but none of its %d records was acknowledged"
      native.warn(format:format(use.client, use.topic, cluster, use.sent))
    elseif not native.partition_count(use.cluster, use.topic) then
      local format = "%s ended on %s, which has no topic '%s'"
      native.warn(format:format(use.client, cluster, use.topic))
    end
  end
end

return slips
