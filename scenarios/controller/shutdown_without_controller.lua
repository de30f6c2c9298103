-- A broker that cannot reach a controller does not wait long to shut down, and one whose controller
-- dies in the middle hands over to the next.
local sim = require "mirrorsim"
local faults = require "mirrorsim.faults"

local a = sim.cluster("A", { brokers = 3, controllers = 3 })
a:create_topic("orders", { assignment = { { 1, 2, 3 } } })
sim.producer { cluster = a, topic = "orders", rate = 50 }
sim.sleep "2s"

local split = faults.partition(a:broker(1), a:controllers())
local stop = faults.shutdown(a:broker(1))
sim.sleep "1s"
sim.expect(a:broker(1):is_up(), "it tries for a while")
sim.await("it to give up", function() return not a:broker(1):is_up() end, "3s")
sim.expect_equal(a:leader("orders", 0), a:broker(1), "the leader, with nobody told")
split:heal()
stop:heal()
sim.settle()

sim.phase "The controller dies as it fences the leader"
local leader, first_controller = a:leader("orders", 0), a:controller()
sim.on("broker_fenced", { broker = leader.id }, function(event)
  faults.crash(event.node)
  return false
end)
faults.shutdown(leader)
sim.await("the shutdown", function() return not leader:is_up() end, "10s")
sim.expect(not first_controller:is_up(), "the controller died")
sim.expect(a:leader("orders", 0) ~= leader, "another broker leads")
sim.settle()
sim.expect_equal(sim.measures().lost, 0, "records lost")
