-- While a mirror copies a topic, the destination refuses to delete or grow it. That holds under
-- another controller that has it from a snapshot, and ends with the stop.
local sim = require "mirrorsim"
local faults = require "mirrorsim.faults"

local a = sim.cluster("A", { brokers = 1 })
local b = sim.cluster("B", {
  brokers = 3,
  config = { ["metadata.log.max.record.bytes.between.snapshots"] = 1 },
})
a:create_topic("orders", { partitions = 2 })
local mirror = b:create_mirror("a-to-b", { source = a })
mirror:start { topics = "orders" }
mirror:await_caught_up "1m"

local loads = 0
sim.on("snapshot_loaded", { cluster = b }, function() loads = loads + 1 end)
faults.restart(b)
for _, change in ipairs { b.add_partitions, b.delete_topic } do
  local is_done, refusal = pcall(change, b, "orders", 3)
  sim.expect(not is_done and tostring(refusal):find "POLICY_VIOLATION.*a%-to%-b", "a refusal")
end
sim.expect(loads >= 3, "every node started from a snapshot")

mirror:stop()
b:add_partitions("orders", 3)
b:delete_topic "orders"
sim.expect_equal(b:topics(), {}, "the destination's topics")
