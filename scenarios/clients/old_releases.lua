-- Clients and an operator's calls work against each older release, and what one lacks is refused.
local sim = require "mirrorsim"
local faults = require "mirrorsim.faults"

local version = sim.param("version", sim.pick { "2.0", "2.1", "2.8", "3.9" })
local a = sim.cluster("A", { version = version })

local function expect_unsupported(call, ...)
  local ok, message = pcall(call, ...)
  sim.expect(not ok and message:find "UNSUPPORTED_VERSION" ~= nil, tostring(message))
end

a:create_topic("orders", { partitions = 2, config = { ["min.insync.replicas"] = 2 } })
a:create_topic("spare", {})
local plain = sim.producer { cluster = a, topic = "orders", rate = 20 }
local careful = sim.producer { cluster = a, topic = "orders", rate = 20, transactional = true }
local billing = sim.consumer_group("billing", {
  cluster = a, topic = "orders", members = 2, isolation = "read_committed", commit = "1s",
})
sim.sleep "5s"
faults.crash(a:leader("orders", 0), { duration = "3s" })
sim.sleep "15s"
faults.elect(a, "orders", 1, { to = a:followers("orders", 1)[1] })
plain:stop()
careful:stop()
sim.expect(careful:transactions().committed > 10, "transactions were committed")
sim.await("the group to commit all", function()
  return (a:committed("billing", "orders", 0) or 0) >= a:offsets("orders", 0).high_watermark - 1
end)
billing:stop()

a:alter_topic("spare", { ["retention.ms"] = "1h" })
sim.expect_equal(a:topic_config("spare")["retention.ms"], "3600000", "the altered config")
a:create_user("alice", "secret")
a:create_acl { user = "alice", topic = "spare", operation = "write" }
a:as("alice"):produce("spare", 0, { { value = "hers" } })
sim.expect_equal(a:read("spare", 0)[1].value, "hers", "what a user wrote")
a:delete_topic "spare"
sim.expect_equal(a:topics(), { "orders" }, "the topics")

expect_unsupported(a.mirrors, a)
expect_unsupported(a.create_mirror, a, "back", { source = a })
expect_unsupported(a.transaction, a, "new", { flow = 2 })
expect_unsupported(sim.consumer_group, "new",
  { cluster = a, topic = "orders", protocol = "consumer" })
if version < "2.8" then
  expect_unsupported(a.delete_offset, a, "billing", "orders", 0)
  expect_unsupported(sim.processor, "copier", { cluster = a, from = "orders", to = "orders" })
end
