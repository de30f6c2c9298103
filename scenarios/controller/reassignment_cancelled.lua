-- A move can be redirected, and cancelled, but not once only new replicas hold all the records.
local sim = require "mirrorsim"
local faults = require "mirrorsim.faults"

local a = sim.cluster("A", { brokers = 5, controllers = 1 })
a:create_topic("orders", { assignment = { { 1, 2 } }, config = { ["min.insync.replicas"] = 1 } })
a:produce("orders", 0, { { value = "first" } })
local function refusal(call, ...)
  return tostring(select(2, pcall(call, a, "orders", 0, ...))):match "%u+_[%u_]+"
end
sim.expect_equal(refusal(a.cancel_reassignment), "NO_REASSIGNMENT_IN_PROGRESS")
sim.expect_equal(refusal(a.reassign, { 3, 3 }), "INVALID_REPLICA_ASSIGNMENT")

faults.stall_replica(a:broker(5), "orders", 0)
a:reassign("orders", 0, { 3, 5 }, { wait = false })
a:reassign("orders", 0, { 4, 5 }, { wait = false })
local moving = a:reassignments()[1]
sim.expect_equal({ moving.adding, moving.removing }, { { 4, 5, 3 }, { 3, 1, 2 } }, "the new move")
sim.await("two new replicas", function() return #a:isr("orders", 0) == 4 end)

sim.phase "The original replicas fall behind"
local outage = faults.crash { a:broker(1), a:broker(2) }
sim.await("a new leader", function() return #a:isr("orders", 0) == 2 end)
a:produce("orders", 0, { { value = "second" } })
sim.expect_equal(refusal(a.cancel_reassignment), "INVALID_REPLICA_ASSIGNMENT")

outage:heal()
sim.await("their return", function() return #a:isr("orders", 0) == 4 end)
a:cancel_reassignment("orders", 0)
sim.expect_equal(a:replicas("orders", 0), { a:broker(1), a:broker(2) }, "the replicas")
sim.expect_equal(a:leader("orders", 0), a:broker(1), "the leader")
sim.expect_equal(#a:read("orders", 0), 2, "records")
