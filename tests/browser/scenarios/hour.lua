-- An hour of chaos on 100 brokers, and then a failover: the largest report that we measure.
local sim = require "mirrorsim"
local faults = require "mirrorsim.faults"

local a = sim.cluster("A", { brokers = 50, controllers = 3 })
local b = sim.cluster("B", { brokers = 50, controllers = 3 })
sim.link(a, b, { latency = "40ms" })
a:create_topic("orders", { partitions = 100, replicas = 3 })

sim.phase "Chaos"
local shop = sim.producer { cluster = a, topic = "orders", rate = 50 }
local billing = sim.consumer_group("billing", { cluster = a, topic = "orders", members = 3 })
local mirror = b:create_mirror("a-to-b", { source = a })
mirror:start { topics = ".*" }
faults.chaos { duration = "50m", only = { "crash", "partition", "isolate" } }
mirror:await_caught_up "5m"

sim.phase "Region A is lost"
faults.power_loss(a)
mirror:stop()
shop:move_to(b)
billing:move_to(b)
sim.sleep "10m"
