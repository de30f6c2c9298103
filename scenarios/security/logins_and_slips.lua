-- A user's password changes and the user goes, under a client whose broker crashes; ACLs for one
-- host; and what the calls say to wrong arguments.
local sim = require "mirrorsim"
local faults = require "mirrorsim.faults"

local a = sim.cluster "A"
a:create_topic "orders"
a:create_user("alice", "first")
a:as("alice"):produce("orders", 0, { { value = "there are no ACLs yet" } })

---@param text string
---@param call function
local function expect_error(text, call, ...)
  local _, message = pcall(call, ...)
  sim.expect(tostring(message):find(text, 1, true), ("'%s' in: %s"):format(text, message))
end

sim.phase "One host may write"
a:create_acl {
  principal = "User:alice", resource_type = "TOPIC", resource_name = "orders", operation = "Write",
  host = "producer-1",
}
sim.expect_equal(a:acls { topic = "orders" }, { {
  principal = "User:alice", resource_type = "topic", resource_name = "orders",
  pattern_type = "literal", operation = "write", permission = "allow", host = "producer-1",
} })
expect_error("TOPIC_AUTHORIZATION_FAILED", a.offsets, a:as "alice", "orders", 0)
local producer = sim.producer { cluster = a, topic = "orders", user = "alice", rate = 10 }
local function written() return a:offsets("orders", 0).high_watermark end
sim.await("the producer's records", function() return written() > 10 end)

sim.phase "The password changes, and the leader crashes"
a:create_user("alice", "second")
faults.crash(a:leader("orders", 0), { duration = "2s" })
local before = written()
sim.await("records after a new login", function() return written() > before + 20 end)
producer:stop()

sim.phase "The user goes"
a:delete_user "alice"
faults.restart(a)
expect_error("SASL_AUTHENTICATION_FAILED", a.acls, a:as "alice")
expect_error("RESOURCE_NOT_FOUND", a.delete_user, a, "alice")

sim.phase "Slips"
expect_error("no user is named 'bob'", a.acls, a:as "bob")
expect_error("'operation' is required", a.create_acl, a, { user = "alice", topic = "orders" })
expect_error("names two", a.create_acl, a, { user = "alice", topic = "t", group = "g" })
expect_error("'write'", a.create_acl, a, { user = "alice", topic = "t", operation = "wirte" })
expect_error("User:alice", a.create_acl, a, { principal = "x", topic = "t", operation = "all" })
expect_error("'producer_byte_rate'", a.set_quota, a, "alice", { producer_rate = 1 })
expect_error("INVALID_REQUEST", a.set_quota, a, "alice", { connection_creation_rate = 1 })
