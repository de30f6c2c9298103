-- Lowering the cluster's min.insync.replicas lets the leader commit alone, so the controller must
-- stop trusting the replica that had left the ISR with all that was committed.
local sim = require "mirrorsim"
local faults = require "mirrorsim.faults"

local a = sim.cluster("A", { brokers = 3, controllers = 1 })
a:create_topic("orders", { assignment = { { 1, 2 } } })
a:produce("orders", 0, { { value = "on both" } })
local follower_stop = faults.shutdown(a:broker(2))
sim.await("an ISR of one", function() return #a:isr("orders", 0) == 1 end)

a:alter_config { ["min.insync.replicas"] = 1 }
a:produce("orders", 0, { { value = "on the leader" } })
local leader_stop = faults.shutdown(a:broker(1))
sim.await("no leader", function() return not a:broker(1):is_up() end)
local is_back = false
sim.on("broker_ready", { broker = 2 }, function() is_back = true end)
follower_stop:heal()
sim.await("the follower", function() return is_back end)
sim.sleep "5s"
sim.expect_equal(a:leader("orders", 0), nil, "the leader")

leader_stop:heal()
sim.settle()
sim.expect_equal(#a:read("orders", 0), 2, "records")
