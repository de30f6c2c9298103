-- A mirror reads its source as a user who may see only some topics, and is run by an operator who
-- may touch only that mirror. The source's leader crashes meanwhile.
local sim = require "mirrorsim"
local faults = require "mirrorsim.faults"

local a, b = sim.cluster "A", sim.cluster "B"
a:create_topic "orders"
a:create_topic "salaries"
a:create_user("replicator", 'a "quoted" secret')
a:create_acl { user = "replicator", topic = "orders", operation = { "read", "describe_configs" } }
b:create_user("operator", "operator-secret")
b:create_acl { user = "operator", mirror = "a-to-b", operation = { "create", "alter" } }
local producer = sim.producer { cluster = a, topic = "orders", rate = 20 }

local operator = b:as "operator"
local _, refusal = pcall(operator.create_mirror, operator, "other", { source = a })
sim.expect(tostring(refusal):find "CLUSTER_MIRROR_AUTHORIZATION_FAILED", tostring(refusal))
b:create_mirror("private", { source = a })

local mirror = operator:create_mirror("a-to-b", { source = a, user = "replicator" })
sim.expect_equal(mirror:start { topics = ".*" }, { "orders" }, "the topics that it starts")
sim.expect_equal(#operator:mirrors(), 1, "mirrors that the operator sees")
mirror:await_state "MIRRORING"
faults.crash(a:leader("orders", 0), { duration = "5s" })
sim.sleep "15s"
producer:stop()
mirror:await_caught_up()
sim.expect(#b:read("orders", 0) > 100, "records are copied")
sim.expect_same_log(a, b, "orders")
mirror:stop()
