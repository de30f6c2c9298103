-- A partition moves to three other brokers while it is written to, and in the middle the
-- controller, the leader or a new replica goes down. The move ends, and nothing is lost.
local sim = require "mirrorsim"
local faults = require "mirrorsim.faults"

local a = sim.cluster("A", { brokers = 6 })
a:create_topic("orders", { assignment = { { 1, 2, 3 } } })
local shop = sim.producer { cluster = a, topic = "orders", rate = 50 }
sim.consumer_group("billing", { cluster = a, topic = "orders" })
sim.sleep "5s"
local steps = {}
sim.on("replicas_changed", {}, function(event) steps[event.reason] = event.replicas end)

local slow = faults.stall_replica(a:broker(6), "orders", 0)
a:reassign("orders", 0, { 4, 5, 6 }, { wait = false })
sim.await("two of the new replicas", function() return #a:isr("orders", 0) == 5 end)
local victim = sim.pick { a:controller(), a:leader("orders", 0), a:broker(4) }
sim.pick { faults.crash, faults.power_loss, faults.isolate }(victim, { duration = "15s" })
sim.sleep(sim.random(0, 12))
local moving = { topic = "orders", partition = 0, adding = { 4, 5, 6 }, removing = { 1, 2, 3 } }
moving.replicas = { 4, 5, 6, 1, 2, 3 }
sim.expect_equal(a:reassignments(), { moving }, "reassignments after the fault")

slow:heal()
sim.await("the move to end", function() return steps.completed end)
sim.sleep "3s"
shop:stop()
sim.settle()
sim.expect_equal(steps, { started = moving.replicas, completed = { 4, 5, 6 } }, "its steps")
sim.expect(a:leader("orders", 0).id >= 4, "a new replica leads")
sim.expect_equal(a:reassignments(), {}, "reassignments")
sim.expect_equal(#a:read("orders", 0), sim.measures().acked, "records")
