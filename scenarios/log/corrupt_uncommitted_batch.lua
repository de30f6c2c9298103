-- The leader is alone in the ISR, and a batch that its followers still lack rots. They can never
-- catch up past it, so it makes way for the one that is eligible to lead.
local sim = require "mirrorsim"
local faults = require "mirrorsim.faults"

local a = sim.cluster("A", { controllers = 1, config = { ["replica.lag.time.max.ms"] = "2s" } })
a:create_topic("orders", { assignment = { { 1, 2, 3 } } })
local stalls = {
  faults.stall_replica(a:broker(2), "orders", 0), faults.stall_replica(a:broker(3), "orders", 0),
}
a:produce("orders", 0, { { value = "never committed" } }, { acks = 1, idempotent = false })
sim.await("an ISR of one", function() return #a:isr("orders", 0) == 1 end)
-- They must reach the start of the epoch to join.
a:bump_epoch("orders", 0, a:leader_epoch("orders", 0) + 1)
faults.corrupt(a:broker(1), "orders", 0)
for _, stall in ipairs(stalls) do
  stall:heal()
end
sim.await("a full ISR", function() return #a:isr("orders", 0) == 3 end)
a:produce("orders", 0, { { value = "next" } })
