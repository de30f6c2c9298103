-- Users, ACLs and quotas outlast a change of controller, reach a node by snapshot, and come back
-- after the whole cluster has lost power.
local sim = require "mirrorsim"
local faults = require "mirrorsim.faults"

local a = sim.cluster("A", {
  config = { ["metadata.log.max.record.bytes.between.snapshots"] = 500 },
})
a:create_topic "orders"
a:create_user("alice", "alice-secret")
a:create_user("bob", "bob-secret")
a:create_acl { user = "alice", topic = "ord", prefixed = true, operation = { "read", "write" } }
a:create_acl { user = "bob", topic = "*", operation = "all" }

sim.phase "The controller dies, and misses many changes"
local first = a:controller()
faults.crash(first)
a:create_acl { user = "bob", topic = "orders", operation = "write", permission = "deny" }
a:set_quota("alice", { producer_byte_rate = "1MB/s", request_percentage = 12.5 })
for i = 1, 12 do
  a:create_acl { user = "alice", group = "group-" .. i, operation = "read" }
end
sim.expect_equal(a:delete_acls { group = "group-1" }, 1, "deleted ACLs")
sim.expect(a:controller() ~= first, "another node is the controller")
local acls = a:acls()
sim.expect_equal(#acls, 15, "ACLs")

local loads = 0
sim.on("snapshot_loaded", function() loads = loads + 1 end)
faults.restart(first)
local own_loads = loads
sim.await("the leader's snapshot", function() return loads > own_loads end, "30s")
sim.await("a full ISR", function() return #a:isr("orders", 0) == 3 end, "1m")

sim.phase "All lose power"
faults.power_loss(a)
loads = 0
faults.restart(a)
sim.expect_equal(a:acls(), acls, "the ACLs")
sim.expect_equal(loads, 3, "nodes that started from a snapshot")
sim.expect_equal(a:quota "alice", { producer_byte_rate = 1000000, request_percentage = 12.5 })

a:as("alice"):produce("orders", 0, { { value = "allowed" } })
local bob = a:as "bob"
local _, refusal = pcall(bob.produce, bob, "orders", 0, { { value = "denied" } })
sim.expect(tostring(refusal):find "TOPIC_AUTHORIZATION_FAILED", "bob is refused")
sim.expect_equal(#bob:read("orders", 0), 1, "records that bob reads")
