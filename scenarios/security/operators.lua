-- A user's administrative requests are judged as the user's, although a broker forwards them, and
-- by whichever node is the controller. So is its quota of created partitions.
local sim = require "mirrorsim"
local faults = require "mirrorsim.faults"

local a = sim.cluster("A", { controllers = 3 })
a:create_topic "payments"
a:create_user("team", "team-secret")
a:create_acl { user = "team", topic = "team-", prefixed = true, operation = "all" }
a:set_quota("team", { controller_mutation_rate = 0.5 })
local team = a:as "team"

---@param code string
---@param method string
local function expect_refusal(code, method, ...)
  local _, message = pcall(team[method], team, ...)
  sim.expect(tostring(message):find(code), ("%s gave %s"):format(method, message))
end

local throttles = 0
sim.on("client_throttled", { from = "User:team", to = "controller_mutation_rate" }, function()
  throttles = throttles + 1
end)

for round = 1, 2 do
  expect_refusal("TOPIC_AUTHORIZATION_FAILED", "create_topic", "other")
  expect_refusal("TOPIC_AUTHORIZATION_FAILED", "add_partitions", "payments", 2)
  expect_refusal("CLUSTER_AUTHORIZATION_FAILED", "set_quota", "team", { request_percentage = 99 })
  expect_refusal("CLUSTER_AUTHORIZATION_FAILED", "create_user", "friend", "friend-secret")
  expect_refusal("CLUSTER_AUTHORIZATION_FAILED", "acls")
  local everything = { user = "team", topic = "*", operation = "all" }
  expect_refusal("CLUSTER_AUTHORIZATION_FAILED", "create_acl", everything)

  -- Ten partitions are 4.5 more than the burst, which takes nine seconds to earn back.
  local began, before = sim.now(), throttles
  team:create_topic("team-wide-" .. round, { partitions = 10 })
  team:create_topic("team-next-" .. round)
  sim.expect(throttles > before and sim.now() - began >= 8.9, "the second creation waits")

  local controller = a:controller()
  faults.crash(controller, { duration = "10s" })
  sim.await("its successor", function() return (a:controller() or controller) ~= controller end)
end
sim.expect_equal(#a:topics(), 5, "topics")
sim.expect_equal(#a:acls(), 1, "ACLs")
