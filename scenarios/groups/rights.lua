-- A KIP-848 member needs rights to its group and topics, and an operator to what it deletes.
local sim = require "mirrorsim"
local faults = require "mirrorsim.faults"
local group = require "lib.group"

local a = group.cluster "A"
a:create_topic("orders", { partitions = 1 })
a:create_user("alice", "secret")
a:commit("billing", "orders", 0, 0)
a:commit("hidden", "orders", 0, 0)
local alice = a:as "alice"

a:create_acl { user = "alice", group = "billing", operation = "read" }
group.expect_error("GROUP_AUTHORIZATION", function() alice:committed("hidden", "orders", 0) end)
sim.expect(alice:groups().billing and not alice:groups().hidden, "she sees only her group")
group.expect_error("TOPIC_AUTHORIZATION", function() alice:committed("billing", "orders", 0) end)
group.expect_error("TOPIC_AUTHORIZATION", function() alice:commit("billing", "orders", 0, 0) end)
group.expect_error("GROUP_AUTHORIZATION", function() alice:delete_group "billing" end)
group.expect_error("GROUP_AUTHORIZATION", function()
  alice:delete_offset("billing", "orders", 0)
end)

local billing = group.start("billing", { cluster = a, protocol = "consumer", user = "alice" })
faults.crash(a:coordinator "billing", { duration = "2s" })
sim.sleep "15s"
sim.expect_equal(a:groups().billing.state, "Empty", "the group, while she may not see its topic")
a:create_acl { user = "alice", topic = "orders", operation = "read" }
group.await_shares(billing, { 1 })
