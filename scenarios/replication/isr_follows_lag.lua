-- A follower that cannot reach its leader leaves the ISR after replica.lag.time.max.ms, but only
-- once it lacks something, and comes back when it has caught up.
local sim = require "mirrorsim"
local faults = require "mirrorsim.faults"

local a = sim.cluster("A", { controllers = 1, config = { ["replica.lag.time.max.ms"] = "10s" } })
a:create_topic("orders", { assignment = { { 1, 2, 3 } } })
a:produce("orders", 0, { { value = "first" } })

local split = faults.partition(a:broker(1), a:broker(3))
sim.sleep "25s"
sim.expect_equal(#a:isr("orders", 0), 3, "the ISR of an idle partition")
local began = sim.now()
a:produce("orders", 0, { { value = "second" } })
local waited = sim.now() - began
sim.expect(waited >= 10 and waited < 11, ("acks=all waited %.1f s for the shrink"):format(waited))
sim.expect_equal(a:isr("orders", 0), { a:broker(1), a:broker(2) }, "the ISR")

split:heal()
sim.await("the ISR to grow", function() return #a:isr("orders", 0) == 3 end)
sim.expect_equal(#a:read("orders", 0, { replica = a:broker(3) }), 2, "the follower's records")
sim.expect_equal(a:leader_epoch("orders", 0), 0, "the leader epoch")
