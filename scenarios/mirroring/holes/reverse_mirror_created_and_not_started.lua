-- Hole 6. After a failover, the reverse mirror is created with the default filters. Upstream's
-- discovery then cuts the old source's topic, with no start. Here only a start that names it does.
local sim = require "mirrorsim"
local story = require "lib.story"
local sync = require "lib.sync"

local a, b, forward = sync.pair()
story.write(a, "a", 2)
story.follow(forward):stop()
story.write(a, "unmirrored", 1)
story.write(b, "b", 1)
b:create_topic "payments"

local back = story.mirror(b, a)
sync.let_refresh()
sim.expect_equal(a:topics(), { "orders" }, "the topics after the creation")

back:start { topics = "payments" }
back:alter { config = { ["topics.include"] = ".*" } }
b:create_topic "refunds"
sync.await_topics(a, "orders payments refunds")
story.write(a, "more", 1)
sim.expect_equal(story.values(a), "a1 a2 unmirrored1 more1", "the topic that discovery passed over")
