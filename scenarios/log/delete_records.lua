-- DeleteRecords is answered once the live followers have deleted too, so the start offset holds
-- when the leader is lost. A follower that was down catches up from the new start.
local sim = require "mirrorsim"
local faults = require "mirrorsim.faults"

local a = sim.cluster("A", { controllers = 1 })
a:create_topic("orders", { assignment = { { 1, 2, 3 } }, config = { ["segment.bytes"] = 200 } })
a:create_topic("table", { config = { ["cleanup.policy"] = "compact" } })
local function write(batches)
  for _ = 1, batches do
    a:produce("orders", 0, { { value = "a" }, { value = "b" }, { value = "c" } })
  end
end
local function refusal(topic, before)
  return select(2, pcall(a.delete_records, a, topic, 0, before))
end
write(4)
sim.expect(tostring(refusal("orders", 13)):find "OFFSET_OUT_OF_RANGE", "beyond the watermark")
sim.expect(tostring(refusal("table", 0)):find "POLICY_VIOLATION", "a compacted topic")

faults.partition(a:broker(1), a:broker(3), { duration = "3s" })
local began = sim.now()
sim.expect_equal(a:delete_records("orders", 0, 4), 4, "the low watermark")
sim.expect(sim.now() - began >= 3, "it waits for the follower that is cut off")
sim.expect_equal(a:delete_records("orders", 0, 2), 4, "the low watermark does not go back")

local crash = faults.crash(a:broker(1))
sim.expect_equal(a:offsets("orders", 0).start, 4, "the start under the next leader")
write(4)
sim.expect_equal(a:delete_records("orders", 0, 20), 20, "it does not wait for a dead broker")
local restarted = false
sim.on("log_truncated", { topic = "orders" }, function() restarted = true end)
crash:heal()
sim.settle()
sim.expect(restarted, "the returning replica began again at its leader's start")
for _, broker in ipairs(a:brokers()) do
  local records = a:read("orders", 0, { replica = broker })
  sim.expect_equal({ records[1].offset, #records }, { 20, 4 }, "the log of " .. broker.name)
end
sim.expect_equal(a:delete_records("orders", 0), 24, "up to the high watermark")
sim.expect_equal(a:read("orders", 0), {}, "what is left")
