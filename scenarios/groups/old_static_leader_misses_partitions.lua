-- Before KIP-814, a static leader's new process is not told that it leads, and so never watches the
-- topics. When one grows later, the coordinator must start the rebalance.
local sim = require "mirrorsim"
local faults = require "mirrorsim.faults"
local group = require "lib.group"

local a = sim.cluster("A", { version = "2.8" })
a:create_topic("orders", { partitions = 2 })
local consumers = group.start("billing", { cluster = a, protocol = "eager", static = true })
group.await_shares(consumers, { 2 })

local replaced = group.record("group_member_fenced", { reason = "a static member was replaced" })
faults.crash(consumers:members()[1], { duration = "1s" })
sim.await("the new process", function() return #replaced == 1 end)
group.await_shares(consumers, { 2 })
a:add_partitions("orders", 3)
sim.sleep "5m" -- until it has refreshed its metadata
group.await_shares(consumers, { 3 })
