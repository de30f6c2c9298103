-- Each option of a producer and of a group has its effect.
local sim = require "mirrorsim"

local a = sim.cluster("A", { brokers = 3 })
local variants = {
  { topic = "gzip", compression = "gzip", acks = 1, size = 1000 },
  { topic = "snappy", compression = "snappy", acks = 0, size = 4 },
  { topic = "lz4", compression = "lz4", linger = 0, size = 100 },
  { topic = "zstd", compression = "zstd", keys = 5, size = "20KiB", compressibility = 0.99 },
}
local topics, producers = {}, {}
for i, options in ipairs(variants) do
  a:create_topic(options.topic, { partitions = 2 })
  topics[i] = options.topic
end
for i, options in ipairs(variants) do
  options.cluster, options.rate = a, 20
  producers[i] = sim.producer(options)
end
sim.sleep "5s"
for _, producer in ipairs(producers) do
  producer:set_rate(0)
end
sim.sleep "1s"

sim.phase "Groups"
local acked = sim.measures().acked
sim.expect(acked > 4 * 20 * 4 and acked <= 4 * (20 * 5 + 1), "the producers kept their rate")
local late = sim.consumer_group("late", { cluster = a, topic = topics, reset = "latest" })
local slow = sim.consumer_group(
  "slow",
  { cluster = a, topic = topics, processing_time = "50ms", commit = "never" }
)
sim.await("a slow start", function() return slow:status()[1].processed > 0 end, "1m")
sim.sleep "10s"
local processed = slow:status()[1].processed
sim.expect(processed > 150 and processed <= 205, "the slow group takes 50 ms a record")
sim.expect_equal(sim.measures().acked, acked, "records acknowledged while paused")
sim.expect_equal(late:status()[1].processed, 0, "old records that the late group read")

producers[1]:set_rate(20)
sim.sleep "2s"
sim.settle()
sim.expect_equal(late:status()[1].processed, sim.measures().acked - acked, "its new records")
slow:stop()
sim.expect_equal(a:committed("slow", "gzip", 0), nil, "what a group that never commits committed")

local partition_of_key = {}
for partition = 0, 1 do
  for _, record in ipairs(a:read("zstd", partition)) do
    sim.expect_equal(#record.value, 20 * 1024, "a value's size")
    sim.expect_equal(partition_of_key[record.key] or partition, partition, "a key's partition")
    partition_of_key[record.key] = partition
  end
end
sim.expect(partition_of_key["key-4"] and not partition_of_key["key-5"], "there are five keys")
