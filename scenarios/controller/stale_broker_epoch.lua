-- KIP-903: a request to add a follower to the ISR is delayed, until that follower has lost power
-- and registered again. With the bug isr-join-stale-broker-epoch it joins without its records.
local sim = require "mirrorsim"
local faults = require "mirrorsim.faults"

local a = sim.cluster("A", { brokers = 2, controllers = 1 })
a:create_topic("orders", { assignment = { { 1, 2 } } })
local leader, follower, controller = a:broker(1), a:broker(2), a:controller()

sim.phase "The follower drops out"
local lag = faults.partition(leader, follower)
for i = 1, 20 do
  a:produce("orders", 0, { { value = "order " .. i } })
end
sim.expect_equal(a:isr("orders", 0), { leader }, "the ISR")

sim.phase "It catches up, and the request to add it is delayed"
-- Its session must run out well before the leader's.
local silence = faults.partition(follower, controller)
sim.sleep "4s"
local delay = faults.partition(leader, controller)
lag:heal()
sim.sleep "2s"
sim.expect_equal(#a:read("orders", 0, { replica = follower }), 20, "records on the follower")

sim.phase "It loses power and registers again"
local is_back = false
sim.on("broker_unfenced", { broker = follower }, function() is_back = true end)
faults.partition(leader, follower)
faults.power_loss(follower)
silence:heal()
faults.restart(follower)
sim.await("its return", function() return is_back end, "10s")
sim.expect_equal(a:leader("orders", 0), leader, "the leader")

sim.phase "The request arrives, and the leader crashes"
delay:heal()
sim.sleep "1s"
local isr = a:isr("orders", 0)
faults.crash(leader)
sim.sleep "15s"

sim.settle()
sim.expect_equal(isr, { leader }, "the ISR after the delayed request")
sim.expect_equal(#a:read("orders", 0), 20, "records")
