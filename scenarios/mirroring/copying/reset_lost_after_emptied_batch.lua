-- A mirror stops after a transactional batch that compaction has emptied, and before its marker. An
-- unclean election then takes the stop's reset. No transaction was open, and none hangs.
local sim = require "mirrorsim"
local faults = require "mirrorsim.faults"

local a = sim.cluster("A", { brokers = 1, config = { ["log.cleaner.backoff.ms"] = "500ms" } })
local b = sim.cluster("B", { controllers = 1, config = { ["replica.lag.time.max.ms"] = "2s" } })
a:create_topic("orders", { config = {
  ["cleanup.policy"] = "compact", ["segment.bytes"] = 100, ["min.cleanable.dirty.ratio"] = 0.01,
} })
local shop = a:transaction "shop"
shop:produce("orders", 0, { { key = "key", value = "aborted" } })
shop:abort()
for _ = 1, 3 do
  a:produce("orders", 0, { { key = "filler", value = "filler" } })
  sim.sleep "1s"
end

-- A fetch ends with its segment, so the first brings the emptied batch alone.
local mirror = b:create_mirror("a-to-b", { source = a })
local has_batch = false
sim.on("mirror_joint", { topic = "orders" }, function()
  faults.delay_message { api = "Fetch", from = b, to = a, by = "1s" }
  return false
end)
sim.on("high_watermark", { topic = "orders", offset = 1 }, function()
  faults.isolate(a)
  has_batch = true
  return false
end)
mirror:start { topics = "orders" }
sim.await("the first batch", function() return has_batch end)
local laggard = b:followers("orders", 0)[1]
local stall = faults.stall_replica(laggard, "orders", 0)
mirror:stop()
sim.expect_equal(b:offsets("orders", 0).log_end, 2, "the end after the batch and the reset")

faults.unclean_election(b, "orders", 0, { to = laggard })
stall:heal()
b:produce("orders", 0, { { key = "key", value = "new" } })
sim.expect_equal(b:read("orders", 0, { isolation = "read_committed" })[1].offset, 1, "its offset")
