-- Names that begin with "__" are left out by default. Kafka's own topics always are.
local sim = require "mirrorsim"
local sync = require "lib.sync"

local a, b, mirror = sync.pair({}, { "__private" })
a:commit("billing", "orders", 0, 0) -- which creates __consumer_offsets
sim.expect_equal(mirror:start { topics = ".*" }, { "orders" }, "the topics started")
sync.let_refresh()
sim.expect_equal(b:topics(), { "orders" }, "the topics found")

mirror:alter { config = { ["topics.exclude"] = "" } }
sync.await_topics(b, "__private orders")
sim.expect_equal(b:mirrors()[1].topics, { "__private", "orders" }, "the mirror's topics")
