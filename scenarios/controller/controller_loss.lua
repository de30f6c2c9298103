-- The active controller is lost in four ways, each time just as it has a leader to replace.
local sim = require "mirrorsim"
local faults = require "mirrorsim.faults"

local a = sim.cluster("A", { brokers = 3, controllers = 3 })
a:create_topic("orders", { partitions = 3 })
sim.producer { cluster = a, topic = "orders", rate = 50 }
sim.consumer_group("billing", { cluster = a, topic = "orders" })

for _, kind in ipairs { "crash", "power_loss", "shutdown", "isolate" } do
  sim.phase("The controller meets " .. kind)
  sim.await("a full ISR", function() return #a:isr("orders", 0) == 3 end, "1m")
  local controller, leader = a:controller(), a:leader("orders", 0)
  faults.crash(leader)
  sim.sleep(sim.random(6000, 9000) / 1000)
  faults[kind](controller)
  sim.await("another controller", function()
    return a:controller() ~= nil and a:controller() ~= controller
  end, "15s")
  sim.await("another leader", function()
    return a:leader("orders", 0) ~= nil and a:leader("orders", 0) ~= leader
  end, "15s")
  a:produce("orders", 0, { { key = kind, value = "after the failover" } })
  faults.heal()
end

sim.settle()
sim.expect_equal(sim.measures().lost, 0, "records lost")
