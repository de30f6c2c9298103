-- A stopped topic still matches the patterns, and stays stopped through a restart of its cluster.
local sim = require "mirrorsim"
local story = require "lib.story"
local sync = require "lib.sync"

local a, b, mirror = sync.pair()
story.write(a, "a", 1)
story.follow(mirror)
mirror:stop { topics = "orders" }
story.write(a, "late", 1)
sync.restart(b)
a:create_topic "payments"
sync.await_topics(b, "orders payments")
story.write(b, "b", 1)
sim.expect_equal(story.values(b), "a1 b1", "the stopped topic")
