-- KIP-207: a new leader knows an older high watermark than clients have seen, and must not show it.
-- With the bug latest-offset-goes-back, it does.
local sim = require "mirrorsim"
local faults = require "mirrorsim.faults"

local a = sim.cluster("A", { controllers = 1 })
a:create_topic("orders", { assignment = { { 1, 2, 3 } } })
local first_watermark
sim.on("high_watermark", { topic = "orders", node = a:broker(2) }, function(event)
  first_watermark = event.offset
  return false
end)

-- Followers learn of a commit only with their next fetch.
a:produce("orders", 0, { { value = "seen" } })
sim.expect_equal(a:offsets("orders", 0).high_watermark, 1, "the latest offset")
faults.crash(a:broker(1))
faults.partition(a:broker(2), a:broker(3), { duration = "20s" })
sim.await("a new leader", function() return first_watermark end)
sim.expect_equal(first_watermark, 0, "the new leader's own high watermark")
sim.expect_equal(a:offsets("orders", 0).high_watermark, 1, "the latest offset from the new leader")
