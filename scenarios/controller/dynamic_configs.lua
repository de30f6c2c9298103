-- A topic's config goes before one broker's, and that before the cluster's. They take effect at
-- once, and outlast the power loss of every node.
local sim = require "mirrorsim"
local faults = require "mirrorsim.faults"

local snapshots = { ["metadata.log.max.record.bytes.between.snapshots"] = sim.pick { 500, 1e6 } }
local a = sim.cluster("A", { controllers = sim.pick { 0, 1 }, config = snapshots })
a:create_topic("orders", { assignment = { { 1, 2, 3 }, { 2, 3, 1 } } })
local function code_of(...)
  local succeeded, failure = pcall(...)
  return succeeded or tostring(failure):match "%u+_[%u_]+"
end
local function outcomes()
  local large = { { value = ("x"):rep(5000) } }
  return { code_of(a.produce, a, "orders", 0, large), code_of(a.produce, a, "orders", 1, large) }
end
local REFUSED = "MESSAGE_TOO_LARGE"

a:alter_config { ["message.max.bytes"] = 1000 }
sim.expect_equal(outcomes(), { REFUSED, REFUSED }, "under the cluster's limit")
a:alter_config({ ["message.max.bytes"] = 9000 }, { broker = 2 })
sim.expect_equal(outcomes(), { REFUSED, true }, "with a limit for one broker")
a:alter_topic("orders", { ["max.message.bytes"] = 8000 })
sim.expect_equal(outcomes(), { true, true }, "under the topic's limit")

faults.power_loss(a)
sim.settle()
sim.expect_equal(a:topic_config("orders")["max.message.bytes"], "8000")
a:alter_topic("orders", {}, { delete = "max.message.bytes" })
faults.elect(a, "orders", 0, { to = 1 })
faults.elect(a, "orders", 1, { to = 2 })
sim.expect_equal(outcomes(), { REFUSED, true }, "after the power loss")

sim.expect_equal(code_of(a.alter_config, a, { ["broker.rack"] = "x" }), "INVALID_REQUEST")
local minimum = { ["min.insync.replicas"] = 1 }
sim.expect_equal(code_of(a.alter_config, a, minimum, { broker = 1 }), "INVALID_CONFIG")
local half_bad = { ["retention.bytes"] = 77, ["segment.bytes"] = 1 }
sim.expect_equal(code_of(a.alter_topic, a, "orders", half_bad), "INVALID_CONFIG")
sim.expect_equal(a:topic_config("orders")["retention.bytes"], "-1", "after a refused change")
sim.expect_equal(code_of(a.delete_topic, a, a:coordinator "g" and "__consumer_offsets"),
  "INVALID_TOPIC_EXCEPTION")
