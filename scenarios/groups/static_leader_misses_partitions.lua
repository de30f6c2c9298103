-- A topic grows while a classic group's static leader is down. Its new process is told to skip the
-- assignment, and never sees a change, so the coordinator must start the rebalance.
local sim = require "mirrorsim"
local faults = require "mirrorsim.faults"
local group = require "lib.group"

local a = group.cluster "A"
a:create_topic("orders", { partitions = 2 })
local consumers = group.start("billing", { cluster = a, protocol = "eager", static = true })
group.await_shares(consumers, { 2 })

local replaced = group.record("group_member_fenced", { reason = "a static member was replaced" })
local crash = faults.crash(consumers:members()[1])
a:add_partitions("orders", 3)
sim.sleep "1s"
crash:heal()
group.await_shares(consumers, { 3 })
sim.expect_equal(#replaced, 1, "members replaced")
