-- The source's quota for the mirror's user holds the mirror to its rate. The waits are longer than
-- the mirror's timeouts, and still are no failure.
local sim = require "mirrorsim"
local story = require "lib.story"

local QUOTA, BATCH_BYTES, BATCHES = 10000, 20000, 40
local a, b = story.cluster("A", { brokers = 1 }), story.cluster("B", { brokers = 1 })
a:create_topic "orders"
a:create_user("replicator", "secret")
a:create_acl { user = "replicator", topic = "orders", operation = { "read", "describe_configs" } }
a:set_quota("replicator", { consumer_byte_rate = QUOTA })
for _ = 1, BATCHES do
  a:produce("orders", 0, { { value = ("x"):rep(BATCH_BYTES) } })
end

local throttles = story.record("client_throttled", { cluster = a })
local failures = story.record("mirror_state", { to = "FAILED" })
local config = {
  ["fetch.max.bytes"] = 3 * BATCH_BYTES + 1000, ["socket.timeout.ms"] = "1s",
}
local began = sim.now()
story.follow(b:create_mirror("a-to-b", { source = a, user = "replicator", config = config }))
local share = (sim.now() - began) / (BATCHES * BATCH_BYTES / QUOTA)
sim.expect(share > 0.6 and share < 1.4, ("it took %.2f of the time at that rate"):format(share))
sim.expect(#throttles > 5, "the source has throttled it")
sim.expect_equal(#failures, 0, "failures")
sim.expect_same_log(a, b, "orders")
