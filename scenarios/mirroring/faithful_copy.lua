-- A mirror holds its source's very batches, in every codec, takes the topic's configs but for
-- those about the cluster, and refuses writes.
local sim = require "mirrorsim"
local story = require "lib.story"

local a, b, mirror = story.pair {
  topic_config = { ["max.message.bytes"] = 50000, ["min.insync.replicas"] = 1 },
}
for _, codec in ipairs { "none", "gzip", "snappy", "lz4", "zstd" } do
  local records = { { key = "k", value = codec }, { value = codec } }
  a:produce("orders", 0, records, { compression = codec })
end
sim.sleep "70s"
sim.expect_equal(b:topics(), {}, "topics copied by a mirror that was only created")

local states = story.record("mirror_state", {})
sim.expect_equal(mirror:start { topics = "ord.*" }, { "orders" }, "the topics started")
mirror:await_caught_up()
sim.expect_same_log(a, b, "orders")
sim.expect_equal({ states[1].to, states[2].to, states[3].to },
  { "LOG_ALIGNMENT", "EPOCH_FENCING", "MIRRORING" }, "the states")
sim.expect_equal(b:topic_config("orders")["max.message.bytes"], "50000", "a copied config")
sim.expect_equal(b:topic_config("orders")["min.insync.replicas"], "2", "a local config")

local row = mirror:describe()[1]
sim.expect_equal({ row.state, row.sourceOffset, row.destinationOffset, row.lag },
  { "MIRRORING", 10, 10, 0 }, "the description")
sim.expect_equal(b:mirrors()[1].mirror, "a-to-b", "the listed mirror")
story.expect_refusal("POLICY_VIOLATION", function() story.write(b, "b", 1) end)
story.expect_refusal("POLICY_VIOLATION", function() b:delete_topic("orders") end)

mirror:stop()
sim.expect_equal(mirror:describe()[1].state, "STOPPED", "the state")
sim.expect_equal(b:produce("orders", 0, { { value = "b1" } }), 11, "the offset after the reset")
