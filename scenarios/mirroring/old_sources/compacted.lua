-- A topic without an id gets a new one here, and was compacted before its first copy.
local sim = require "mirrorsim"
local keyed = require "lib.keyed"
local story = require "lib.story"

local a, b, mirror =
  story.pair { version = "2.1", config = keyed.BROKERS, topic_config = keyed.topic() }
a:produce("orders", 0, keyed.parse "a=1 b=1")
keyed.put(a, "a=2")
sim.sleep "3s"
keyed.put(a, "c=1")
keyed.await_records(a, "b=1 a=2 c=1")
story.follow(mirror)
sim.expect_equal(keyed.state(b), { a = "2", b = "1", c = "1" })
