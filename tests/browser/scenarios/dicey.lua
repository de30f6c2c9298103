-- A small failover whose loss depends on the seed, and that fails on seeds of both parities.
local sim = require "mirrorsim"
local faults = require "mirrorsim.faults"

local a, b = sim.cluster("A", { brokers = 1 }), sim.cluster("B", { brokers = 1 })
a:create_topic "orders"
local shop = sim.producer { cluster = a, topic = "orders", rate = 20 }
local mirror = b:create_mirror("a-to-b", { source = a })
mirror:start()
mirror:await_caught_up()
faults.hold_message { api = "EndTxn" }
faults.partition(a, b)
sim.sleep(sim.random(1, 5))
mirror:stop()
shop:move_to(b)
sim.sleep "1s"
sim.expect(sim.random(1, 3) == 1, "bad luck")
