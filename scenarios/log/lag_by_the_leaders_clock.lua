-- A follower whose clock is behind removes a tombstone before its slow leader does. The leader had
-- found the tombstone older than min.compaction.lag.ms, and that is what counts.
local sim = require "mirrorsim"
local faults = require "mirrorsim.faults"

local a = sim.cluster("A", {
  brokers = 2, controllers = 1, config = { ["log.cleaner.backoff.ms"] = "200ms" },
})
a:create_topic("orders", { assignment = { { 1, 2 } }, config = {
  ["cleanup.policy"] = "compact",
  ["segment.bytes"] = 100,
  ["min.cleanable.dirty.ratio"] = 0.01,
  ["min.compaction.lag.ms"] = "3s",
  ["delete.retention.ms"] = "1s",
} })
local leader, follower = a:broker(1), a:broker(2)
faults.clock_jump(follower, "-60s")
faults.slow_disk(leader, { latency = "500ms" })
a:produce("orders", 0, { { key = "gone" } }, { idempotent = false })
a:produce("orders", 0, { { key = "kept", value = "kept" } }, { idempotent = false })
sim.await("the follower to remove the tombstone", function()
  return #a:read("orders", 0, { replica = follower }) == 1
end)
sim.expect_equal(#a:read("orders", 0, { replica = leader }), 2, "the leader's records")
