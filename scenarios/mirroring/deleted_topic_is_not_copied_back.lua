-- Two clusters discover each other's topics. One that is deleted at its home lives on as a copy,
-- and must not come back from there: it would be read-only on both.
local sim = require "mirrorsim"
local story = require "lib.story"
local sync = require "lib.sync"

local a, b, into_b = sync.pair()
story.write(a, "a", 1)
story.follow(into_b)
local into_a = story.mirror(b, a)
story.expect_refusal("copies topic orders from here", function() into_a:start() end)

a:delete_topic "orders"
b:create_topic "payments"
sync.await_topics(a, "payments")
sync.let_refresh()
sim.expect_equal(a:topics(), { "payments" }, "the topics at its home")

sim.phase "Once the copy is writable, it is a topic like any other"
story.await_final_failure(into_b, "The source has no topic orders")
into_b:stop { topics = "orders" }
sync.await_topics(a, "orders payments")
into_a:await_caught_up()
sim.expect_equal(story.values(a), "a1", "the records")
