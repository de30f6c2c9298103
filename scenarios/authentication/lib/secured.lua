-- Clusters that take nothing without a login, from clients, brokers or controllers.
local sim = require "mirrorsim"

local secured = {}

secured.MECHANISMS = { "PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512" }

---@param name string
---@param mechanism string
---@param options { brokers: integer?, controllers: integer?, config: table? }?
---@return Cluster
function secured.cluster(name, mechanism, options)
  options = options or {}
  local config = options.config or {}
  local module = mechanism == "PLAIN" and "plain.Plain" or "scram.Scram"
  config["listener.security.protocol.map"] = "PLAINTEXT:SASL_SSL,CONTROLLER:SASL_PLAINTEXT"
  config["sasl.enabled.mechanisms"] = mechanism
  config["sasl.jaas.config"] = "org.apache.kafka.common.security." .. module
    .. 'LoginModule required username="node" password="secret" user_node="secret";'
  if mechanism ~= "PLAIN" then
    config["sasl.scram.initial.users"] = mechanism .. "=[name=node,password=secret]"
  end
  options.config = config
  return sim.cluster(name, options)
end

--- Counts the events of a name from now on, by listener.
---@param event_name string
---@return table<string, integer>
function secured.count(event_name)
  local counts = { PLAINTEXT = 0, CONTROLLER = 0, USERS = 0 }
  sim.on(event_name, function(event) counts[event.to] = counts[event.to] + 1 end)
  return counts
end

return secured
