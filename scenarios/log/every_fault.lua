-- Retention, DeleteRecords and compaction of a processor's input and output under every fault,
-- unclean elections and power losses too. The checkers judge each removal.
local sim = require "mirrorsim"
local faults = require "mirrorsim.faults"
local compacted = require "lib.compacted"

local a = sim.cluster("A", {
  config = {
    ["log.cleaner.backoff.ms"] = "500ms",
    ["log.retention.check.interval.ms"] = "500ms",
    ["offsets.topic.segment.bytes"] = "2KiB",
    ["transaction.state.log.segment.bytes"] = "2KiB",
  },
})
local both = { ["cleanup.policy"] = "compact,delete", ["retention.ms"] = "15s" }
a:create_topic("input", { config = compacted.topic(both) })
a:create_topic("output", { config = compacted.topic { ["segment.bytes"] = "4KiB" } })
a:create_topic("events", { config = { ["retention.ms"] = "3s", ["segment.ms"] = "1s" } })
sim.producer { cluster = a, topic = { "input", "events" }, rate = 15, keys = 8, size = 40 }
sim.processor("copier", { cluster = a, from = "input", to = "output" })
sim.consumer_group("reader", {
  cluster = a, topic = { "output", "events" }, isolation = "read_committed",
})
local seen = {}
sim.on("log_cleaned", {}, function(event) seen["cleaned " .. event.topic] = true end)
sim.on("log_start_raised", {}, function(event) seen["trimmed " .. event.topic] = true end)

sim.sleep "12s"
a:delete_records("input", 0)
faults.chaos { duration = "50s" }
sim.settle()
for _, what in ipairs { "cleaned input", "cleaned output", "trimmed input", "trimmed events" } do
  sim.expect(seen[what], what)
end
