-- A leader stops cleanly with a commit marker that no follower has, and leads again. Its snapshot
-- shows no open transaction, but readers must still wait for the marker to be replicated.
local faults = require "mirrorsim.faults"
local sim = require "mirrorsim"
local story = require "lib.story"

local a = story.cluster()
a:create_topic("ledger", { assignment = { { 1, 2 } }, config = { ["min.insync.replicas"] = 2 } })
local producer = a:transaction("shop", { flow = sim.pick { 1, 2 } })
producer:produce("ledger", 0, { { value = "paid" } })
local markers = story.collect("marker_written", { topic = "ledger" })
local stall = faults.stall_replica(a:broker(2), "ledger", 0)
sim.sleep "1s"
producer:commit()
sim.await("the marker", function() return #markers > 0 end)
local follower = faults.shutdown(a:broker(2))
sim.await("the follower to stop", function() return not a:broker(2):is_up() end)
local returns = story.collect("replica_role", { topic = "ledger", to = "leader" })
local leader = faults.shutdown(a:broker(1))
sim.await("the leader to stop", function() return not a:broker(1):is_up() end, "5m")
local before = #returns
leader:heal()
sim.await("its return", function() return #returns > before end)
sim.expect_equal(returns[#returns].node, a:broker(1), "the leader")
follower:heal()
sim.consumer_group("audit", { cluster = a, topic = "ledger", isolation = "read_committed" })
local positions = story.collect("consumer_assigned", { group = "audit" })
sim.await("a reader", function() return #positions > 0 end)
sim.sleep "5s"
sim.expect_equal(#a:isr("ledger", 0), 1, "the replicas that hold the marker")
stall:heal()
sim.settle()
sim.expect_equal(#a:read("ledger", 0, { isolation = "read_committed" }), 1, "the records")
