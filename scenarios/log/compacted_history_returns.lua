-- An unclean election drops a compacted stretch of the log, and a second one brings it back. A
-- follower copies it, gaps and all, before it is committed again, and is then rightly in the ISR.
-- So is one that had it, and has compacted it meanwhile.
local sim = require "mirrorsim"
local faults = require "mirrorsim.faults"

local a = sim.cluster("A", { controllers = 1, config = {
  ["log.cleaner.backoff.ms"] = "5s",
  ["replica.high.watermark.checkpoint.interval.ms"] = "1h",
} })
a:create_topic("orders", { assignment = { { 1, 2, 3 } }, config = {
  ["cleanup.policy"] = "compact",
  ["segment.bytes"] = 300,
  ["min.cleanable.dirty.ratio"] = 0.01,
  ["unclean.leader.election.enable"] = true,
} })
local function await_leader(broker)
  sim.await(broker.name .. " to lead", function() return a:leader("orders", 0) == broker end)
  sim.sleep "1s"
end

local away = faults.shutdown(a:broker(3))
sim.await("an ISR of two", function() return #a:isr("orders", 0) == 2 end)
for i = 1, 20 do
  a:produce("orders", 0, { { key = "key", value = "order " .. i } }, { idempotent = false })
end
sim.await("compaction", function() return #a:read("orders", 0) < 10 end)

sim.sleep "1s"
local pause, isolation = faults.pause(a:broker(2)), faults.isolate(a:broker(2))
sim.sleep "10s"
local first = faults.crash(a:broker(1))
sim.sleep "15s"
away:heal()
await_leader(a:broker(3))
pause:heal()
sim.sleep "5s"
away = faults.shutdown(a:broker(3))
sim.sleep "5s"
first:heal()
await_leader(a:broker(1))
away:heal()
sim.await("an ISR of two", function() return #a:isr("orders", 0) == 2 end)
isolation:heal()
sim.await("a full ISR", function() return #a:isr("orders", 0) == 3 end)
local records = a:read("orders", 0)
sim.expect_equal(records[#records].value, "order 20", "the last value")
