-- A short mirrored run in every codec, with a change of leader on each side.
local sim = require "mirrorsim"
local faults = require "mirrorsim.faults"

local a = sim.cluster("A", { brokers = 3 })
local b = sim.cluster("B", { brokers = 3 })
sim.link(a, b, { latency = "20ms" })
a:create_topic("orders", { partitions = 2, replicas = 3 })
local mirror = b:create_mirror("a-to-b", { source = a })
mirror:start { topics = "orders" }

sim.phase "Load"
local producers = {}
for index, codec in ipairs { "none", "gzip", "snappy", "lz4", "zstd" } do
  producers[index] = sim.producer { cluster = a, topic = "orders", rate = 5, compression = codec }
end
sim.consumer_group("readers", { cluster = a, topic = "orders", members = 1 })
sim.sleep "3s"

sim.phase "Crashes"
faults.crash(a:leader("orders", 0), { duration = "12s" })
faults.crash(b:leader("orders", 1), { duration = "12s" })
sim.sleep "15s"
for _, producer in ipairs(producers) do
  producer:stop()
end
mirror:await_caught_up "1m"
