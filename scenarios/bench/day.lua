-- A long, quiet life: light traffic through a mirror, retention that keeps the disks level, and a
-- minute of chaos each period. The benchmark sets 24 periods of an hour.
local sim = require "mirrorsim"
local faults = require "mirrorsim.faults"

local config = {
  ["log.retention.ms"] = "30m",
  ["log.segment.bytes"] = "64KiB",
  ["offsets.topic.segment.bytes"] = "64KiB",
}
local a = sim.cluster("A", { brokers = 3, config = config })
local b = sim.cluster("B", { brokers = 3, config = config })
sim.link(a, b, { latency = "20ms" })
a:create_topic("load", { partitions = 4, replicas = 3 })
b:create_mirror("a-to-b", { source = a }):start { topics = "load" }
sim.producer { cluster = a, topic = "load", rate = 2, size = 200, keys = 1000 }
sim.consumer_group("readers", { cluster = a, topic = "load", members = 2 })

print "Started" -- the memory probe begins here
for _ = 1, sim.param("periods", 1) do
  faults.chaos { duration = "1m", targets = { a, b }, only = { "crash", "shutdown", "partition" } }
  sim.sleep(sim.param("quiet", "1m"))
end
