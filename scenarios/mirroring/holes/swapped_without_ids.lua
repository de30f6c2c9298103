-- Hole 13. The mirror is pointed at another 2.1 cluster, whose topic has the same name and epoch,
-- and a longer log. Only the cluster id tells them apart.
local sim = require "mirrorsim"
local story = require "lib.story"

local a, b, mirror = story.pair { version = "2.1", brokers = { 1, 1 } }
local c = story.cluster("C", { version = "2.1", brokers = 1 })
c:create_topic("orders", {})
story.write(a, "a", 2)
story.write(c, "c", 4)
story.follow(mirror)

mirror:alter { config = { ["bootstrap.servers"] = "C-1:9095" } }
sim.expect_equal(story.await_failure(mirror, "is now cluster").retryAttempt, -1, "the attempts")
sim.expect_equal(story.values(b), "a1 a2", "the mirror's records")

mirror:alter { config = { ["bootstrap.servers"] = "A-1:9095" } }
mirror:recover()
story.write(a, "more", 1)
mirror:await_caught_up()
sim.expect_same_log(a, b, "orders")
