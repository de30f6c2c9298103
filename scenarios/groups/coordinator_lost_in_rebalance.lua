-- The coordinator fails at each step of a rebalance in turn, and the group still forms.
local sim = require "mirrorsim"
local faults = require "mirrorsim.faults"

local a = sim.cluster("A", { brokers = 3 })
a:create_topic("orders", { partitions = 4 })
sim.producer { cluster = a, topic = "orders", rate = 20, keys = 100, linger = "200ms" }

for _, state in ipairs { "PreparingRebalance", "CompletingRebalance", "Stable" } do
  sim.phase("The coordinator fails in " .. state)
  local fault
  sim.on("group_state", { group = state, to = state }, function(event)
    fault = sim.pick { faults.crash, faults.power_loss, faults.isolate }(event.node)
    return false
  end)
  local group = sim.consumer_group(state, { cluster = a, topic = "orders", members = 2 })
  sim.await("the coordinator to fail", function() return fault end, "1m")
  sim.await("both members to process records", function()
    local status = group:status()
    return status[1].processed > 0 and status[2].processed > 0
  end, "4m")
  fault:heal()
  group:stop()
  sim.await("all replicas to be back in sync", function()
    return #a:isr("orders", 0) == 3 and #a:isr("__consumer_offsets", 0) == 3
  end, "2m")
  sim.sleep "5s"
end
