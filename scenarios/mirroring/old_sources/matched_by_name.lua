-- Without topic ids, a topic here belongs to the mirror that created it: across a repeated start, a
-- restart and a stop. A namesake on either side is never taken for it.
local sim = require "mirrorsim"
local faults = require "mirrorsim.faults"
local story = require "lib.story"

local a, b, mirror = story.pair { version = "2.1", brokers = { 1, 2 } }
local created = story.record("topic_created", { topic = "orders", cluster = b })
story.write(a, "a", 2)
story.follow(mirror)
mirror:start()
faults.rolling_restart(b)
story.write(a, "b", 1)
mirror:await_caught_up()

sim.phase "Stopped, and started again"
mirror:stop()
story.write(b, "local", 1)
story.write(a, "c", 1)
local joints = story.record("mirror_joint", {})
story.follow(mirror)
sim.expect_equal(story.values(b), "a1 a2 b1 c1", "the records")
sim.expect_equal(joints[1].offset, 3, "the offset from which it copies again")
sim.expect_equal(#created, 1, "creations of the topic")

sim.phase "A namesake here"
a:create_topic("invoices", {})
b:create_topic("invoices", {})
story.expect_refusal("Another topic named invoices", function()
  mirror:start { topics = "invoices" }
end)

sim.phase "A namesake at the source"
mirror:stop()
a:delete_topic "orders"
a:create_topic("orders", {})
story.write(a, "new", 6)
mirror:start { topics = "orders" }
story.await_failure(mirror, "created again")
sim.expect_equal(story.values(b), "a1 a2 b1 c1", "the records kept")
mirror:stop()
