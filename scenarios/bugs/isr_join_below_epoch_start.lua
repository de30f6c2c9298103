-- KAFKA-7128: a new leader knows an old high watermark. A replica that has reached it, but lacks
-- what was acknowledged since, may not join the ISR and outlive that leader.
local sim = require "mirrorsim"
local faults = require "mirrorsim.faults"
local story = require "lib.story"

local a = story.cluster({ 1, 2, 3 }, { ["min.insync.replicas"] = 2 }, story.IMPATIENT)
local first, second, behind = a:broker(1), a:broker(2), a:broker(3)
local stall = story.stall(behind)
-- Its only record is committed when the third leaves the ISR, and the second does not hear of that.
local write = sim.spawn(story.write, a, "kept")
story.await_on_disk(second, "kept")
sim.sleep "100ms"
story.stall(second)
write:join()
sim.expect_equal(a:isr("orders", 0), { first, second }, "the ISR")
faults.drop_response { api = "Fetch", from = behind, to = second }
local watermark
sim.on("high_watermark", { topic = "orders", node = second }, function(event)
  watermark = event.offset
  return false
end)
faults.crash(first)
story.await_leader(second)
stall:heal()
sim.sleep "3s"
sim.expect_equal(watermark, 0, "the new leader's high watermark")
story.await_on_disk(behind, "")
faults.crash(second)
sim.sleep "15s"
story.expect_in_the_end(a, "kept")
