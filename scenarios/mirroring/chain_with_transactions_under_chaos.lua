-- Transactions flow down four clusters while brokers crash and links fail. B takes over half way,
-- with whatever is open then, and a read_committed group at the far end must get past all of it.
local sim = require "mirrorsim"
local faults = require "mirrorsim.faults"
local story = require "lib.story"

local a, b, into_b = story.pair { partitions = 2 }
local c, d = story.cluster "C", story.cluster "D"
story.follow(into_b)
local into_c, into_d = story.follow(story.mirror(b, c)), story.follow(story.mirror(c, d))
local shop = sim.producer {
  cluster = a, topic = "orders", rate = 10,
  transactional = { id = "shop", duration = "1s", aborts = 0.2, flow = sim.pick { 1, 2 } },
}
sim.consumer_group("audit", { cluster = d, topic = "orders", isolation = "read_committed" })

local chaos = faults.chaos { only = { "crash", "partition", "isolate" } }
sim.sleep(sim.random("5s", "30s"))
into_b:stop()
shop:move_to(b)
sim.sleep "20s"
chaos:heal()
local committed = shop:transactions().committed
sim.await("commits on B", function() return shop:transactions().committed > committed + 1 end, "5m")
shop:stop()
story.await_stable(b)
into_c:await_caught_up "5m"
into_d:await_caught_up "5m"
sim.expect_same_log(b, d, "orders")
story.await_stable(d)
