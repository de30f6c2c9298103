-- KAFKA-12619, figure 8 of the Raft paper: a record of an earlier epoch reaches a majority, and can
-- still be replaced by a voter with a later one. It commits only under a record of this epoch.
local sim = require "mirrorsim"
local faults = require "mirrorsim.faults"

local a = sim.cluster("A", { brokers = 1, controllers = 3 })
a:create_topic "early"
local first = a:controller()

---What the voter has just written stays on its disk, and reaches no other.
---@param voter Node
local function silence(voter)
  local split = faults.isolate(voter)
  sim.sleep "200ms"
  local outage = faults.power_loss(voter)
  split:heal()
  return outage
end

sim.phase "The first leader alone stores a topic"
local unheard = faults.partition(first, a:controllers(), { one_way = true })
sim.spawn(pcall, a.create_topic, a, "orders")
sim.sleep "100ms"
local second, second_outage
sim.on("quorum_state", { to = "leader" }, function(event)
  second = event.node
  second_outage = silence(second)
  return false
end)
faults.power_loss(a:broker(1))
local first_outage = silence(first)

sim.phase "The second alone stores the start of its epoch"
sim.await("a second leader", function() return second_outage end)
unheard:heal()

sim.phase "The first leads again, and is lost as it commits the topic"
-- The third voter's copy is the last to be durable, so the commit comes with its next fetch.
for _, voter in ipairs(a:controllers()) do
  if voter ~= first and voter ~= second then
    faults.slow_disk(voter)
  end
end
local is_lost = false
sim.on("topic_created", { topic = "orders" }, function(event)
  sim.expect_equal(event.node, first, "the voter that commits the topic")
  faults.isolate(first)
  sim.sleep "1ms"
  faults.power_loss(first)
  is_lost = true
  return false
end)
first_outage:heal()
sim.await("the commit", function() return is_lost end)
second_outage:heal()
sim.await("a third leader", function() return a:controller() end)
sim.settle()
sim.expect_equal(a:topics(), { "early", "orders" }, "the topics")
