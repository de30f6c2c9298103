-- Faults hit both ends of a mirror and the link between them. The copy ends up exact.
local sim = require "mirrorsim"
local faults = require "mirrorsim.faults"

local a, b = sim.cluster "A", sim.cluster "B"
sim.link(a, b, { latency = "30ms", jitter = "5ms" })
a:create_topic("orders", { partitions = 3 })
local shop = sim.producer { cluster = a, topic = "orders", rate = 50, compression = "lz4" }
local mirror = b:create_mirror("a-to-b", { source = a })
mirror:start { topics = "orders" }

sim.spawn(function()
  sim.sleep(sim.random("5s", "40s"))
  faults.partition(a, b, { duration = "20s" })
end)
faults.chaos { duration = sim.param("duration", "90s"), only = { "crash", "partition", "isolate" } }

shop:stop()
mirror:await_caught_up "3m"
sim.expect_same_log(a, b, "orders")
