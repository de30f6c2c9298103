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

---@return string
local function describe(topic, partition, brokers)
  local ids = {}
  for i, broker in ipairs(brokers) do
    ids[i] = broker.id
  end
  return ("%s-%d on %s"):format(topic, partition, table.concat(ids, ","))
end

local chaos, moved, targets = faults.chaos { except = "unclean_election" }, {}, {}
for _ = 1, 12 do
  local topic = sim.pick { "orders", "orders", "__consumer_offsets" }
  local partition, brokers = sim.random(0, 1), some_brokers()
  a:reassign(topic, partition, brokers, { wait = false })
  table.insert(moved, { topic, partition })
  targets[describe(topic, partition, brokers)] = true
  sim.sleep(sim.random(0, 4))
end
chaos:heal()
sim.settle()
sim.expect(completed > 0, "moves were completed")
sim.expect_equal(a:reassignments(), {}, "moves under way")
-- Not always the last target: an attempt that a fault stalled can land after later requests.
for _, move in ipairs(moved) do
  local outcome = describe(move[1], move[2], a:replicas(move[1], move[2]))
  sim.expect(targets[outcome], outcome .. " is what was asked for")
end
