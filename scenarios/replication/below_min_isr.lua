-- Below min.insync.replicas, acks=all is refused, and what acks=1 writes stays invisible.
local sim = require "mirrorsim"
local faults = require "mirrorsim.faults"

local a = sim.cluster("A", { controllers = 1 })
a:create_topic("orders", { assignment = { { 1, 2, 3 } } })
a:produce("orders", 0, { { value = "committed" } })
local outage = faults.crash { a:broker(2), a:broker(3) }
sim.await("a lone leader", function() return #a:isr("orders", 0) == 1 end)

local ok, message = pcall(a.produce, a, "orders", 0, { { value = "refused" } }, { timeout = "3s" })
sim.expect(not ok and tostring(message):find "NOT_ENOUGH_REPLICAS" ~= nil, tostring(message))
a:produce("orders", 0, { { value = "uncommitted" } }, { acks = 1 })
local offsets = a:offsets("orders", 0)
sim.expect_equal({ offsets.high_watermark, offsets.log_end }, { 1, 2 }, "the offsets")
sim.expect_equal(#a:read("orders", 0), 1, "the visible records")

outage:heal()
sim.await("the commit", function() return a:offsets("orders", 0).high_watermark == 2 end)
