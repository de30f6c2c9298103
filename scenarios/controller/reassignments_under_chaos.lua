-- Partitions, of group offsets too, move at random and change their replication factor, under
-- random faults and load.
local sim = require "mirrorsim"
local faults = require "mirrorsim.faults"

local a = sim.cluster("A", { brokers = 5 })
a:create_topic("orders", { partitions = 2 })
sim.producer { cluster = a, topic = "orders", rate = 20 }
sim.consumer_group("billing", { cluster = a, topic = "orders" })
a:coordinator "billing"
local completed = 0
sim.on("replicas_changed", { reason = "completed" }, function() completed = completed + 1 end)

local function some_brokers()
  local all, chosen = a:brokers(), {}
  for i = 1, sim.random(2, 4) do
    chosen[i] = table.remove(all, sim.random(1, #all))
  end
  return chosen
end

local chaos, targets = faults.chaos { except = "unclean_election" }, {}
for _ = 1, 12 do
  local topic = sim.pick { "orders", "orders", "__consumer_offsets" }
  local partition, brokers = sim.random(0, 1), some_brokers()
  a:reassign(topic, partition, brokers, { wait = false })
  targets[topic .. partition] = { topic, partition, brokers }
  sim.sleep(sim.random(0, 4))
end
chaos:heal()
sim.settle()
sim.expect(completed > 0, "moves were completed")
for _, target in pairs(targets) do
  sim.expect_equal(a:replicas(target[1], target[2]), target[3], "the replicas of " .. target[1])
end
