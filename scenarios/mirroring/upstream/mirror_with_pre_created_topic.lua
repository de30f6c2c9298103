-- A topic that is here under the source's id is taken over, with its records and its own configs.
-- One that only has the name is refused.
local sim = require "mirrorsim"
local story = require "lib.story"
local sync = require "lib.sync"

local a, b, earlier = sync.pair({}, { "payments" })
story.write(a, "a", 2)
earlier:start { topics = "orders" }
earlier:await_caught_up()
earlier:stop()
earlier:delete()
b:alter_topic("orders", { ["segment.ms"] = 7777777 })
b:create_topic "payments"
story.write(a, "later", 1)
a:add_partitions("orders", 2)

local joints = story.record("mirror_joint", { topic = "orders", partition = 0 })
local mirror = b:create_mirror("again", { source = a })
sim.expect_equal(mirror:start { topics = "orders" }, { "orders" }, "the topics started")
mirror:await_caught_up()
sim.expect_equal(joints[1].offset, 2, "the offset from which it copies")
sim.expect_equal(#mirror:describe(), 2, "partitions")
sim.expect_same_log(a, b, "orders")
sim.expect_equal(b:topic_config("orders")["segment.ms"], "7777777", "its own config")
story.expect_refusal("TOPIC_ALREADY_EXISTS", function() mirror:start { topics = "payments" } end)
