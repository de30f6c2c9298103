-- A burst keeps the followers behind their leader for longer than replica.lag.time.max.ms, and
-- they stay in the ISR. A follower that is stalled leaves it, and only that of its partition.
local sim = require "mirrorsim"
local faults = require "mirrorsim.faults"

local LAG_SECONDS = 2
local a = sim.cluster("A", { controllers = 1, config = { ["replica.lag.time.max.ms"] = "2s" } })
a:create_topic("orders", { assignment = { { 1, 2, 3 }, { 1, 2, 3 } } })
sim.link(a, a, { latency = "25ms" })
local shrinks = {}
sim.on("isr_shrank", {}, function(event) table.insert(shrinks, { event.partition, event.isr }) end)
local shop = sim.producer { cluster = a, topic = "orders", rate = 10, acks = 1, keys = 100 }
sim.sleep "2s"

sim.phase "A burst"
shop:set_rate(1000)
sim.sleep "1s"
local least_behind = math.huge
for _ = 1, 3 * LAG_SECONDS * 4 do
  sim.sleep "250ms"
  local offsets = a:offsets("orders", 0)
  least_behind = math.min(least_behind, offsets.log_end - offsets.high_watermark)
end
sim.expect(least_behind > 0, "the followers were behind at every look")
sim.expect_equal(shrinks, {}, "changes of the ISRs")

sim.phase "A stalled follower"
shop:set_rate(50)
local stall, began = faults.stall_replica(a:broker(3), "orders", 0), sim.now()
sim.await("the ISR to shrink", function() return #shrinks > 0 end, "10s")
local waited = sim.now() - began
sim.expect(math.abs(waited - LAG_SECONDS) < 1, ("it left after %.1f s"):format(waited))
sim.sleep "5s"
stall:heal()
sim.await("the ISR to grow", function() return #a:isr("orders", 0) == 3 end, "5s")
sim.expect_equal(shrinks, { { 0, { 1, 2 } } }, "changes of the ISRs")
