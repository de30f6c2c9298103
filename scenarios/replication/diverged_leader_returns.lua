-- A leader that was cut off holds a tail of its own. On its return it finds the divergence by
-- leader epoch, and drops exactly that tail.
local sim = require "mirrorsim"
local faults = require "mirrorsim.faults"

local a = sim.cluster("A", { controllers = 1 })
a:create_topic("orders", { assignment = { { 1, 2, 3 } } })
local truncations = {}
sim.on("log_truncated", { topic = "orders" }, function(event) table.insert(truncations, event) end)
a:produce("orders", 0, { { value = "shared" } })

local split = faults.partition(a:broker(1), { a:broker(2), a:broker(3) })
for _ = 1, 3 do
  a:produce("orders", 0, { { value = "stray" } }, { acks = 1 })
end
local outage = faults.crash(a:broker(1))
sim.await("an election", function() return a:leader_epoch("orders", 0) > 0 end)
for _ = 1, 5 do
  a:produce("orders", 0, { { value = "kept" } })
end
split:heal()
outage:heal()
sim.await("a full ISR", function() return #a:isr("orders", 0) == 3 end)

sim.expect_equal(#truncations, 1, "truncations")
sim.expect_equal({ truncations[1].previous, truncations[1].offset }, { 4, 1 }, "the truncation")
sim.expect_equal(a:read("orders", 0, { replica = a:broker(1) }), a:read("orders", 0), "the replica")
