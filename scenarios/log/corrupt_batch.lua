-- A bit flips in a stored batch. No consumer or mirror gets that batch: a leader with other copies
-- steps down and copies it again, and the only copy answers with an error and keeps the rest.
local sim = require "mirrorsim"
local faults = require "mirrorsim.faults"

local a, b = sim.cluster "A", sim.cluster("B", { brokers = 1 })
a:create_topic("orders", { config = { ["segment.bytes"] = 300 } })
a:create_topic("single", { replicas = 1 })
for i = 1, 12 do
  a:produce("orders", 0, { { value = "order " .. i } })
end
a:produce("single", 0, { { value = "the only copy" } })
local written = a:read("orders", 0)
local reports = {}
sim.on("log_damaged", {}, function(event) reports[event.topic] = event.node end)
sim.sleep "2s"

local leader = a:leader("orders", 0)
faults.corrupt(leader, "orders", 0)
local mirror = b:create_mirror("a-to-b", { source = a })
mirror:start { topics = "orders" }
sim.expect_equal(a:read("orders", 0), written, "what a consumer gets")
sim.expect_equal(reports.orders, leader, "who reported the damage")
mirror:await_caught_up()
sim.expect_equal(b:read("orders", 0), written, "what the mirror got")
sim.await("a full ISR", function() return #a:isr("orders", 0) == 3 end)
sim.expect_equal(a:read("orders", 0, { replica = leader }), written, "the repaired replica")

-- A restart would have recovery drop the batch, so this comes last.
local rot = faults.corrupt(a, "single", 0)
local _, refusal = pcall(a.read, a, "single", 0)
sim.expect(tostring(refusal):find "CORRUPT_MESSAGE" and reports.single, "the only copy is refused")
rot:heal()
sim.expect_equal(#a:read("single", 0), 1, "the records once the disk is right")
