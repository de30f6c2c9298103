-- A started mirror finds new topics and partitions by its patterns, while its brokers crash. A
-- stopped topic stays stopped, and a stopped mirror finds nothing.
local sim = require "mirrorsim"
local faults = require "mirrorsim.faults"
local story = require "lib.story"

local a, b, mirror = story.pair { config = { ["mirror.metadata.refresh.interval.ms"] = "10s" } }
mirror:start { topics = "orders.*", exclude = ".*-test" }
for _, name in ipairs { "orders-eu", "orders-test", "payments" } do
  a:create_topic(name, {})
end
a:add_partitions("orders", 3)
a:produce("orders", 2, { { value = "in a new partition" } })
faults.chaos { duration = "30s", targets = b, only = { "crash" } }
sim.await("four partitions", function() return #mirror:describe() == 4 end)
mirror:await_caught_up()
sim.expect_equal(b:topics(), { "orders", "orders-eu" }, "the topics found")
sim.expect_same_log(a, b, "orders")

sim.expect_equal(mirror:stop { topics = "orders-eu" }, { "orders-eu" }, "the topic stopped")
sim.sleep "30s"
b:produce("orders-eu", 0, { { value = "still writable" } })
story.expect_refusal("POLICY_VIOLATION", function() story.write(b, "b", 1) end)

mirror:stop()
a:create_topic("orders-us", {})
sim.sleep "30s"
sim.expect_equal(b:topics(), { "orders", "orders-eu" }, "the topics after the stop")
