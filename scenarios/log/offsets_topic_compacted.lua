-- __consumer_offsets is compacted under faults, and its coordinators load from what is left.
local sim = require "mirrorsim"
local faults = require "mirrorsim.faults"

local a = sim.cluster("A", {
  config = {
    ["log.cleaner.backoff.ms"] = "1s",
    ["offsets.topic.num.partitions"] = 1,
    ["offsets.topic.segment.bytes"] = 1000,
  },
})
a:create_topic("orders", { partitions = 2 })
local passes = 0
sim.on("log_cleaned", { topic = "__consumer_offsets" }, function() passes = passes + 1 end)
a:commit("idle", "orders", 0, 7)
local chaos = sim.spawn(function()
  faults.chaos { duration = "60s", only = { "crash", "isolate" } }
end)
for offset = 1, 100 do
  a:commit("busy", "orders", offset % 2, offset)
  sim.sleep "300ms"
end
chaos:join()
sim.settle()
sim.sleep "5s"
sim.expect(passes >= 3, "the cleaners ran")
local coordinator = a:coordinator "busy"
local held = #a:read("__consumer_offsets", 0, { replica = coordinator })
sim.expect(held < 50, held .. " records are left")

faults.crash(coordinator, { duration = "15s" })
sim.expect_equal(a:committed("idle", "orders", 0), 7, "the oldest commit")
sim.expect_equal(a:committed("busy", "orders", 0), 100, "the last commit")
sim.expect_equal(a:committed("busy", "orders", 1), 99, "the one before it")
