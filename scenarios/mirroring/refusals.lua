-- Commands that cannot be right are refused with their cause, and change nothing.
local sim = require "mirrorsim"
local story = require "lib.story"

local a, b, mirror = story.pair()
story.write(a, "a", 2)

story.expect_refusal("ALREADY_EXISTS", function() b:create_mirror("a-to-b", { source = a }) end)
story.expect_refusal("itself", function() a:create_mirror("self", { source = a }) end)
story.expect_refusal("name", function() b:create_mirror("a/b", { source = a }) end)
story.expect_refusal("topics.inclde", function()
  b:create_mirror("typo", { source = a, config = { ["topics.inclde"] = "x" } })
end)
story.expect_refusal("regular expression", function() mirror:start { topics = "*" } end)
story.expect_refusal("matches", function() mirror:stop { topics = "orders" } end)

sim.phase "A topic of that name is in the way"
b:create_topic("orders", {})
story.write(b, "b", 1)
story.expect_refusal("Another topic", function() mirror:start { topics = "orders" } end)
sim.expect_equal(story.values(b), "b1", "the topic that was in the way")
b:delete_topic("orders")
mirror:start { topics = "orders" }
mirror:await_caught_up()

sim.phase "A loop"
local back = a:create_mirror("b-to-a", { source = b })
story.expect_refusal("Stop its mirror a-to-b", function() back:start { topics = ".*" } end)
mirror:stop()
sim.sleep "70s" -- discovery must not take the topic now that it could
story.write(a, "c", 1)
sim.expect_equal(story.values(a), "a1 a2 c1", "the source's records")
