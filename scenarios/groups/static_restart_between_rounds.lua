-- A static member of a cooperative group restarts between the two rounds of a rebalance. Its new
-- process does not know that it owes the second, so the coordinator starts that: otherwise the
-- partition that was taken from it would go to nobody.
local sim = require "mirrorsim"
local faults = require "mirrorsim.faults"
local group = require "lib.group"

local a = group.cluster "A"
a:create_topic("orders", { partitions = 2 })
local first = group.start("billing", { cluster = a, protocol = "cooperative", static = true })
group.await_shares(first, { 2 })

sim.on("group_state", { to = "Stable" }, function()
  faults.crash(first, { duration = "1s" })
  return false
end)
local replaced = group.record("group_member_fenced", { reason = "a static member was replaced" })
local second = group.start("billing", { cluster = a, protocol = "cooperative" })
group.await_shares(second, { 1 })
group.await_shares(first, { 1 })
sim.expect_equal(#replaced, 1, "members replaced")
