-- Topics are created, grown, deleted and created again under the same names, while nodes fail and
-- controllers come and go. A name that is used again must never show its earlier records.
local sim = require "mirrorsim"
local faults = require "mirrorsim.faults"

local a = sim.cluster("A", {
  brokers = 4,
  config = { ["metadata.log.max.record.bytes.between.snapshots"] = 3000 },
})
a:create_topic "steady"
sim.producer { cluster = a, topic = "steady", rate = 10 }

local activations, deletions = 0, 0
sim.on("controller_active", function() activations = activations + 1 end)
faults.chaos { only = { "crash", "partition", "isolate" } }

---@type table<string, { partitions: integer, value: string? }>
local expected = {}
-- As in Kafka, a request that a partition has stalled can create a deleted topic anew, and empty.
local is_known = {}
sim.on("topic_created", {}, function(event)
  if event.topic ~= "steady" and not is_known[event.topic_id] then
    expected[event.topic] = expected[event.topic] or { partitions = 2 }
  end
  is_known[event.topic_id] = true
end)
for step = 1, 30 do
  local name = "topic-" .. sim.random(1, 4)
  local topic = expected[name]
  if step % 10 == 0 and a:controller() then
    local controller = a:controller()
    sim.spawn(function()
      sim.sleep(sim.random(0, 8) / 1000)
      faults.crash(controller, { duration = "5s" })
    end)
  end
  if not topic then
    expected[name] = { partitions = 2, value = "step " .. step }
    a:create_topic(name, { partitions = 2 })
    -- The faults never pause, and can keep one of a partition's replicas away for minutes.
    a:produce(name, 0, { { value = expected[name].value } }, { timeout = "2h" })
  elseif topic.partitions == 2 and sim.random(0, 1) == 0 then
    topic.partitions = 3
    a:add_partitions(name, 3)
  else
    expected[name], deletions = nil, deletions + 1
    a:delete_topic(name)
  end
  sim.sleep "2s"
end

sim.settle()
sim.expect(activations > 0 and deletions > 0, "controllers changed and topics were deleted")
local names = { "steady" }
for name, topic in pairs(expected) do
  table.insert(names, name)
  local records = a:read(name, 0)
  local values = {}
  for i, record in ipairs(records) do values[i] = record.value end
  sim.expect_equal(values, { topic.value }, "the records of " .. name)
  sim.expect_equal(#a:isr(name, topic.partitions - 1), 3, "the last ISR of " .. name)
end
table.sort(names)
sim.expect_equal(a:topics(), names, "the topics")
