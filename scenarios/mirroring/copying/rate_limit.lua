-- The destination's rate limit is set, raised, narrowed to one topic and removed, while two
-- fetchers copy a backlog of two topics.
local sim = require "mirrorsim"
local story = require "lib.story"

local RATE, BATCH_BYTES = "mirror.replication.throttled.rate", 2000
local a, b, mirror = story.pair {
  brokers = { 1, 1 }, config = { ["mirror.num.replica.fetchers"] = 2 },
}
a:create_topic "payments"
for _ = 1, 400 do
  for _, topic in ipairs { "orders", "payments" } do
    a:produce(topic, 0, { { value = ("x"):rep(BATCH_BYTES - 70) } })
  end
end

local function copied(topic) return b:offsets(topic, 0).high_watermark * BATCH_BYTES end
local function both() return copied "orders" + copied "payments" end

local function expect_rate(expected, measure)
  sim.sleep "2s"
  local before = measure()
  sim.sleep "15s"
  local rate = (measure() - before) / 15
  sim.expect(math.abs(rate / expected - 1) < 0.15, ("%.0f bytes a second"):format(rate))
end

b:alter_config { [RATE] = 5000 }
mirror:start()
expect_rate(5000, both)
sim.expect(copied "orders" > 0 and copied "payments" > 0, "both topics have had a share")
b:alter_config { [RATE] = 20000 }
expect_rate(20000, both)

sim.expect(copied "payments" < 400 * BATCH_BYTES, "a backlog is left")
b:alter_topic("orders", { ["mirror.replication.throttled.replicas"] = "*" })
expect_rate(20000, function() return copied "orders" end)
sim.expect_equal(copied "payments", 400 * BATCH_BYTES, "the topic that is not listed")

sim.expect(copied "orders" < 400 * BATCH_BYTES, "a backlog is left")
b:alter_config({}, { delete = { RATE } })
mirror:await_caught_up "3s"
