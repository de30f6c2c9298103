-- The coordinator loses power just after each commit. Its successor has the commit.
local sim = require "mirrorsim"
local faults = require "mirrorsim.faults"

local a = sim.cluster("A", { brokers = 3, config = { ["offsets.topic.num.partitions"] = 1 } })
a:create_topic("orders", { partitions = 1 })
for _ = 1, 5 do
  a:produce("orders", 0, { { value = "order" } })
end

for offset = 1, 5 do
  a:commit("billing", "orders", 0, offset)
  local coordinator = a:coordinator "billing"
  faults.power_loss(coordinator)
  sim.expect_equal(a:committed("billing", "orders", 0), offset, "the committed offset")
  sim.expect(a:coordinator "billing" ~= coordinator, "another broker answered")
  faults.restart(coordinator)
  sim.await("a full ISR", function() return #a:isr("__consumer_offsets", 0) == 3 end, "2m")
end
