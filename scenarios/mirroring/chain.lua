-- A to B to C under chaos. B then takes over, and C follows it across the producer reset.
local sim = require "mirrorsim"
local faults = require "mirrorsim.faults"
local story = require "lib.story"

local a, b, first = story.pair { partitions = 3 }
local c = sim.cluster("C")
local shop = sim.producer { cluster = a, topic = "orders", rate = 50 }
first:start()
local second = c:create_mirror("b-to-c", { source = b })
second:start()
faults.chaos { duration = "60s", only = { "crash", "partition", "isolate" } }
first:stop()
shop:move_to(b)
faults.chaos { duration = "30s", only = { "crash", "partition", "isolate" } }
shop:stop()
second:await_caught_up "5m"
sim.expect_same_log(b, c, "orders")
sim.expect(sim.measures().acked > 1000, "the producer got through")
