-- The last KIP-848 member leaves, and the coordinator fails before the classic one has heard of the
-- rebalance. The next coordinator must not take the stored assignment for a complete one.
local sim = require "mirrorsim"
local faults = require "mirrorsim.faults"
local group = require "lib.group"

local a = group.cluster "A"
a:create_topic("orders", { partitions = 4 })
local new = group.start("billing", { cluster = a, protocol = "consumer" })
local old = group.start("billing", { cluster = a, protocol = "cooperative" })
group.await_shares(new, { 2 })
group.await_shares(old, { 2 })

local coordinator = a:coordinator "billing"
faults.hold_message { api = "Heartbeat", to = coordinator, duration = "5s" }
new:stop()
sim.await("the downgrade", function() return a:groups().billing.type == "classic" end)
faults.shutdown(coordinator, { duration = "10s" })
group.await_shares(old, { 4 })
