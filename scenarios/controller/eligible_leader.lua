-- KIP-966: the last replica in the ISR loses power and its unflushed records. It must not lead
-- again; the replica that left the ISR just before it must. With the bug last-replica-standing,
-- acknowledged records are lost.
local sim = require "mirrorsim"
local faults = require "mirrorsim.faults"

local a = sim.cluster("A", { brokers = 3, controllers = 1 })
a:create_topic("orders", { assignment = { { 1, 2, 3 } } })
local function await_isr(size)
  sim.await("an ISR of " .. size, function() return #a:isr("orders", 0) == size end, "1m")
end
local elections = {}
sim.on("leader_elected", { topic = "orders" }, function(event) table.insert(elections, event) end)

sim.phase "The ISR shrinks to its leader"
faults.isolate(a:broker(3))
await_isr(2)
for i = 1, 20 do
  a:produce("orders", 0, { { value = "order " .. i } })
end
local eligible = faults.isolate(a:broker(2))
await_isr(1)

sim.phase "The leader loses power, and is back first"
faults.power_loss(a:broker(1), { duration = "1s" })
sim.sleep "20s"
local leader_meanwhile = a:leader("orders", 0)

sim.phase "The eligible replica returns"
eligible:heal()
await_isr(2)
sim.expect_equal(#a:read("orders", 0), 20, "records")
sim.expect_equal(leader_meanwhile, nil, "the leader while no replica was known to be complete")
local last = elections[#elections]
sim.expect_equal({ last.leader, last.reason, last.unclean }, { 2, "elr", false }, "the election")
