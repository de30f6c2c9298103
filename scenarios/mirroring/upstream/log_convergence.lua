-- Every node of both clusters is restarted while records flow, cleanly and then by crashes. Each
-- replica of the destination ends with the source's batches, byte for byte.
local sim = require "mirrorsim"
local faults = require "mirrorsim.faults"
local story = require "lib.story"

local a, b, mirror = story.pair { topic_config = { ["segment.bytes"] = "4KiB" } }
local producer = sim.producer { cluster = a, topic = "orders", rate = 10, compression = "lz4" }
story.follow(mirror)

local function bounce(fault, ...)
  local proofs = story.record("mirror_joint", {})
  fault(...)
  sim.await("the mirror to find its place again", function() return #proofs > 0 end)
  mirror:await_caught_up()
end

for _, cluster in ipairs { a, b } do
  bounce(faults.rolling_restart, cluster)
  bounce(faults.crash, cluster:leader("orders", 0), { duration = "2s" })
  story.await_isr(cluster)
end
producer:stop()
mirror:await_caught_up()

sim.expect(a:leader_epoch("orders", 0) >= 2, "the source's leader has changed")
sim.expect_same_log(a, b, "orders")
story.expect_replicas(b, story.log(a))
sim.expect_equal(sim.measures().lost, 0, "records lost")
