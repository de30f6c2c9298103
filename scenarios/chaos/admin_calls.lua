-- An operator's changes take effect exactly once, while brokers and controllers come and go.
local sim = require "mirrorsim"
local faults = require "mirrorsim.faults"

local a = sim.cluster("A", { brokers = 4 })

-- Nothing promises an answer while faults pile up without end, so they come in spells.
local is_done = false
local weather = sim.spawn(function()
  while not is_done do
    faults.chaos { duration = "30s", only = { "crash", "partition" }, intensity = 2 }
    sim.sleep "30s"
  end
end)

-- As in Kafka, a request that a partition has stalled can create a deleted topic anew.
local deleted, returned = {}, {}
sim.on("topic_deleted", {}, function(event) deleted[event.topic] = event.topic_id end)
sim.on("topic_created", {}, function(event)
  returned[event.topic] = deleted[event.topic] and deleted[event.topic] ~= event.topic_id or nil
end)

local kept = {}
for round = 1, sim.param("rounds", 8) do
  local topic = ("topic-%03d"):format(round)
  a:create_topic(topic, { partitions = 1 })
  a:add_partitions(topic, 2)
  sim.expect_equal(a:produce(topic, 1, { { value = topic } }), 0, "the first offset")
  a:commit("audit", topic, 1, 1)
  sim.sleep(sim.random("0s", "8s"))
  if round % 2 == 0 then
    a:delete_topic(topic)
  else
    table.insert(kept, topic)
  end
end

is_done = true
weather:join()
sim.settle()
for topic in pairs(returned) do
  a:delete_topic(topic)
end
sim.expect_equal(a:topics(), kept)
for _, topic in ipairs(kept) do
  sim.expect_equal(#a:read(topic, 1), 1, "records in " .. topic)
  sim.expect_equal(a:committed("audit", topic, 1), 1, "the offset in " .. topic)
end
