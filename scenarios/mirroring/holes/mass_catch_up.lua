-- Hole 21: a long outage, and then all partitions catch up at once. No broker takes in more at a
-- time than one response of each fetcher, and the state of a partition changes only twice.
local sim = require "mirrorsim"
local faults = require "mirrorsim.faults"
local story = require "lib.story"

local PARTITIONS, BATCHES, BATCH_BYTES, RESPONSE_BYTES = 24, 8, 4000, 20000
local a, b, mirror = story.pair {
  brokers = { 1, 1 }, partitions = PARTITIONS,
  mirror_config = { ["fetch.response.max.bytes"] = RESPONSE_BYTES },
}
story.follow(mirror)
local changes = story.record("mirror_state", {})
local outage = faults.partition(a, b)
for partition = 0, PARTITIONS - 1 do
  for _ = 1, BATCHES do
    a:produce("orders", partition, { { value = ("x"):rep(BATCH_BYTES) } })
  end
end
sim.sleep "10m"
mirror:await_state "FAILED"

local taken_at, most = {}, 0
local last_offset = {}
sim.on("high_watermark", { cluster = b, topic = "orders" }, function(event)
  local batches = event.offset - (last_offset[event.partition] or 0)
  local round = math.floor(event.time / 0.03) -- a round trip takes longer
  last_offset[event.partition] = event.offset
  taken_at[round] = (taken_at[round] or 0) + batches * BATCH_BYTES
  most = math.max(most, taken_at[round])
end)
outage:heal()
mirror:await_caught_up "1m"
sim.expect_same_log(a, b, "orders")
sim.expect(most > BATCH_BYTES and most <= RESPONSE_BYTES, ("%d bytes came at once"):format(most))
sim.expect_equal(#changes, 2 * PARTITIONS, "changes of state")
