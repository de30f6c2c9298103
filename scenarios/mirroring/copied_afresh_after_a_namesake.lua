-- The middle of a chain deletes its copy, has another topic of that name for a while, and then
-- copies the first again. The end of the chain holds what the middle had written, and cuts that.
local sim = require "mirrorsim"
local story = require "lib.story"

local a, b, first = story.pair { brokers = { 1, 1 } }
local c = story.cluster("C", { brokers = 1 })
story.write(a, "a", 2)
story.follow(first):stop()
story.write(b, "b", 2)
local second = story.follow(story.mirror(b, c))
second:pause()

b:delete_topic "orders"
b:create_topic("orders", { partitions = 1 })
b:delete_topic "orders"
story.write(a, "more", 4)
story.follow(first)
second:resume()
story.await_final_failure(second, "has replaced")
second:recover()
second:await_caught_up()
sim.expect_same_log(a, c, "orders")
