-- Two clusters mirror all of each other's topics. With MirrorMaker 2, copies of copies appeared
-- without end. Here each topic keeps its name and its one writable home.
-- https://github.com/strimzi/strimzi-kafka-operator/issues/3249
local sim = require "mirrorsim"
local story = require "lib.story"

local a, b, into_b = story.pair { config = { ["mirror.metadata.refresh.interval.ms"] = "10s" } }
story.write(a, "a", 2)
b:create_topic("payments", {})
into_b:start { topics = ".*" }
local into_a = story.mirror(b, a)
story.expect_refusal("copies topic orders from here", function() into_a:start { topics = ".*" } end)

a:create_topic("returns", {})
b:create_topic("refunds", {})
sim.sleep "2m"
for _, cluster in ipairs { a, b } do
  sim.expect_equal(cluster:topics(), { "orders", "payments", "refunds", "returns" }, "the topics")
end
sim.expect_equal(b:mirrors()[1].topics, { "orders", "returns" }, "what B copies")
sim.expect_equal(a:mirrors()[1].topics, { "payments", "refunds" }, "what A copies")

for topic, home in pairs { orders = a, returns = a, payments = b, refunds = b } do
  local function write_to(cluster) cluster:produce(topic, 0, { { value = "new" } }) end
  write_to(home)
  story.expect_refusal("POLICY_VIOLATION", function() write_to(home == a and b or a) end)
  local mirror = home == a and into_b or into_a
  mirror:await_caught_up()
  sim.expect_same_log(a, b, topic)
end
