-- The followers of the quorum lose power at the moment of a commit, and its leader is cut off. They
-- must still have the record. With the bug raft-ack-before-flush they do not.
local sim = require "mirrorsim"
local faults = require "mirrorsim.faults"

local a = sim.cluster("A", { brokers = 1, controllers = 3 })
a:create_topic "first"
local leader, id = a:controller(), nil

sim.on("topic_created", { topic = "orders" }, function(event)
  id = event.topic_id
  sim.sleep "1ms"
  faults.isolate(leader)
  for _, voter in ipairs(a:controllers()) do
    if voter ~= leader then
      faults.power_loss(voter, { duration = "1s" })
    end
  end
  return false
end)
a:create_topic "orders"
sim.await("another controller", function()
  return a:controller() ~= nil and a:controller() ~= leader
end, "30s")

local deleted
sim.on("topic_deleted", function(event) deleted = event.topic_id end)
a:delete_topic "orders"
sim.expect_equal(deleted, id, "the id of the topic that the successor knew")
