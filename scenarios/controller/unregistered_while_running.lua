-- A running leader is unregistered. Another takes over, and it comes back as a follower.
local sim = require "mirrorsim"

local a = sim.cluster "A"
a:create_topic("orders", { partitions = 1 })
sim.producer { cluster = a, topic = "orders", rate = 20 }
sim.sleep "2s"
local leader = a:leader("orders", 0) --[[@as Node]]
a:unregister(leader)
sim.expect(a:leader("orders", 0) ~= leader, "it no longer leads")
sim.await("its return", function() return #a:isr("orders", 0) == 3 end)
sim.expect_equal(sim.measures().lost, 0, "acknowledged records lost")
