-- Two elections of one partition each reorder its replicas. Neither waits for ever on the other.
local sim = require "mirrorsim"
local faults = require "mirrorsim.faults"

local a = sim.cluster "A"
a:create_topic("orders", { assignment = { { 1, 2, 3 } } })
local crash = faults.crash(a:broker(2))
sim.await("A-2 to leave the ISR", function() return #a:isr("orders", 0) == 2 end)
local waiting = sim.spawn(faults.elect, a, "orders", 0, { to = a:broker(2) })
sim.sleep "1s"
faults.elect(a, "orders", 0, { to = a:broker(3) })
crash:heal()
waiting:join()
sim.expect_equal(a:leader("orders", 0), a:broker(2), "the leader")
