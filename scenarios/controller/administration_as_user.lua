-- Each right opens only its own administrative requests, and a topic is created automatically only
-- for a user who may create it.
local sim = require "mirrorsim"
local faults = require "mirrorsim.faults"

local a = sim.cluster("A", { brokers = 3 })
a:create_topic("orders", { assignment = { { 1, 2 } } })
a:create_user("ops", "ops-secret")
a:create_acl { user = "ops", topic = "*", operation = "write" }
local ops = a:as "ops"

local CALLS = {
  topic_config = { "orders" },
  alter_topic = { "orders", { ["retention.ms"] = "1h" } },
  broker_config = { 1 },
  alter_config = { { ["log.retention.ms"] = "2h" } },
  reassignments = {},
  reassign = { "orders", 0, { 2, 3 } },
  bump_epoch = { "orders", 0 },
}
local function allowed()
  local names = {}
  for name, arguments in pairs(CALLS) do
    local succeeded, failure = pcall(ops[name], ops, table.unpack(arguments))
    sim.expect(succeeded or tostring(failure):find "_AUTHORIZATION_FAILED", tostring(failure))
    names[#names + 1] = succeeded and name or nil
  end
  table.sort(names)
  return table.concat(names, " ")
end

sim.expect_equal(allowed(), "")
a:create_acl { user = "ops", topic = "orders", operation = "describe_configs" }
a:create_acl { user = "ops", cluster = true, operation = { "describe", "describe_configs" } }
sim.expect_equal(allowed(), "broker_config reassignments topic_config")
sim.expect_equal(a:replicas("orders", 0), { a:broker(1), a:broker(2) }, "the replicas")

faults.crash(a:controller(), { duration = "5s" })
a:create_acl { user = "ops", topic = "orders", operation = "alter_configs" }
a:create_acl { user = "ops", cluster = true, operation = { "alter", "alter_configs" } }
sim.settle()
sim.expect_equal(allowed(),
  "alter_config alter_topic broker_config reassign reassignments topic_config")

a:create_acl { user = "ops", topic = "granted", operation = "create" }
for _, topic in ipairs { "granted", "withheld" } do
  sim.producer { cluster = a, user = "ops", topic = topic, rate = 5 }
end
sim.sleep "5s"
sim.expect_equal(a:topics(), { "granted", "orders" }, "topics")
