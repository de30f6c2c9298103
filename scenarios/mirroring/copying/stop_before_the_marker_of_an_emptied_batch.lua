-- The source has compacted a transaction's only record away. The mirror copies the empty batch, and
-- is stopped before the marker. Nothing is open, so nothing is aborted and nothing hangs.
local sim = require "mirrorsim"
local faults = require "mirrorsim.faults"
local keyed = require "lib.keyed"
local story = require "lib.story"

local a, b, mirror = story.pair {
  brokers = { 1, 1 }, -- so that the high watermark stops at each batch
  config = keyed.BROKERS, topic_config = keyed.topic "1h",
  mirror_config = { ["fetch.max.bytes"] = 1 },
}
local transaction = a:transaction "writer"
transaction:produce("orders", 0, keyed.parse "a=1")
transaction:commit()
story.await_stable(a)
keyed.put(a, "a=2")
sim.sleep "3s"
keyed.put(a, "b=1")
keyed.await_records(a, "a=2 b=1")

local is_cut_off = false
sim.on("high_watermark", { cluster = b, topic = "orders", offset = 1 }, function()
  is_cut_off = faults.partition(a, b)
  return false
end)
mirror:start()
sim.await("the first batch", function() return is_cut_off end)
mirror:stop()
sim.expect_equal(b:offsets("orders", 0).last_stable, 2, "the end of the empty batch and the reset")
