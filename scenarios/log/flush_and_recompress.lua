-- With flush.messages=1 what is acknowledged outlives a power loss of every replica, even on slow
-- disks, and with flush.ms what is older than that. compression.type changes no record.
local sim = require "mirrorsim"
local faults = require "mirrorsim.faults"

local a = sim.cluster "A"
local codec = sim.pick { "gzip", "snappy", "lz4", "zstd", "uncompressed" }
a:create_topic("each", { config = { ["flush.messages"] = 1, ["compression.type"] = codec } })
a:create_topic("timed", { config = { ["flush.ms"] = "1s" } })
a:produce("timed", 0, { { value = "first" } })
sim.sleep "500ms"
a:produce("timed", 0, { { value = "second" } })
faults.slow_disk(a, { latency = "200ms" })
local values = {}
for i, compression in ipairs { "none", "gzip", "snappy", "lz4", "zstd", "none", "gzip", "lz4" } do
  values[i] = "value " .. i
  local began = sim.now()
  a:produce("each", 0, { { value = values[i] } }, { compression = compression })
  sim.expect(sim.now() - began >= 0.2, "the acknowledgement waits for the disk")
end
sim.sleep "1s"
a:produce("each", 0, { { value = "last" } })
table.insert(values, "last")
faults.power_loss(a, { duration = "1s" })
sim.settle()

local read = {}
for i, record in ipairs(a:read("each", 0)) do
  read[i] = record.value
end
sim.expect_equal(read, values, "the records under flush.messages")
sim.expect_equal(#a:read("timed", 0), 2, "the records under flush.ms")
