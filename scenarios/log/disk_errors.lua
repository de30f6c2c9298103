-- Calls to the disks fail at random, and others are slow, while logs roll, are compacted and are
-- trimmed, and the metadata is snapshotted. Nothing acknowledged is lost.
local sim = require "mirrorsim"
local faults = require "mirrorsim.faults"
local compacted = require "lib.compacted"

local a = sim.cluster("A", {
  config = {
    ["log.cleaner.backoff.ms"] = "1s",
    ["log.retention.check.interval.ms"] = "1s",
    ["metadata.log.max.record.bytes.between.snapshots"] = 2000,
  },
})
a:create_topic("table", { config = compacted.topic { ["segment.bytes"] = "4KiB" } })
a:create_topic("events", { config = { ["retention.ms"] = "10s", ["segment.bytes"] = "4KiB" } })
local topics = { "table", "events" }
sim.producer { cluster = a, topic = topics, rate = 20, keys = 10 }
sim.consumer_group("billing", { cluster = a, topic = topics })
local stops = 0
sim.on("fatal", {}, function(event)
  sim.expect(event.reason:find "Input/output error", "the cause in: " .. event.reason)
  stops = stops + 1
end)

local rounds = 0
while rounds < 4 or stops < 3 do
  rounds = rounds + 1
  sim.expect(rounds < 20, "disk errors stop brokers")
  faults.slow_disk(sim.pick(a:brokers()), { latency = "50ms", duration = "5s" })
  faults.disk_errors(sim.pick { a, sim.pick(a:brokers()) }, { rate = 0.004, duration = "8s" })
  sim.sleep "15s"
end
sim.settle()
sim.expect_equal(sim.measures().lost, 0, "acknowledged records lost")
