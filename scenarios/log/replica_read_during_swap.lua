-- A cleaner's swap leaves the segments that it covers on the disk for a moment. Reading a replica
-- then shows no record that its broker has ceased to serve.
local sim = require "mirrorsim"
local faults = require "mirrorsim.faults"

local a = sim.cluster("A", { brokers = 1, config = { ["log.cleaner.backoff.ms"] = "1s" } })
a:create_topic("orders", { config = {
  ["cleanup.policy"] = "compact", ["segment.bytes"] = 300, ["min.cleanable.dirty.ratio"] = 0.01,
} })
local broker = a:broker(1)
faults.slow_disk(broker, { latency = "50ms" })
for round = 1, 8 do
  for _ = 1, 8 do
    local record = { key = "key " .. sim.pick { 1, 2, 3, 4, 5, 6, 7, 8, 9 }, value = "v" .. round }
    a:produce("orders", 0, { record }, { idempotent = false })
  end
  for _ = 1, 50 do
    local served = #a:read("orders", 0)
    sim.expect(#a:read("orders", 0, { replica = broker }) <= served, "no more on the disk")
    sim.sleep "50ms"
  end
end
sim.expect(#a:read("orders", 0) < 20, "the log is compacted")
