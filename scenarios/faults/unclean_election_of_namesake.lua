-- A topic is deleted and created again under an unclean election, which goes on with the new one.
-- What that loses is lawful.
local sim = require "mirrorsim"
local faults = require "mirrorsim.faults"

local a = sim.cluster("A", { controllers = 1, config = { ["replica.lag.time.max.ms"] = "2s" } })
local placed = { assignment = { { 1, 2, 3 } } }
a:create_topic("orders", placed)
a:produce("orders", 0, { { value = "first" } })
local election = sim.spawn(faults.unclean_election, a, "orders", 0, { to = a:broker(3) })
sim.sleep "1s"
a:delete_topic "orders"
a:create_topic("orders", placed)
a:produce("orders", 0, { { value = "second" } })
election:join()
sim.settle()
sim.expect_equal(sim.measures().lost, 1, "records lost")
