-- A source that cannot be fenced is promoted only while it is quiet, and cannot be reversed.
local sim = require "mirrorsim"
local story = require "lib.story"

local a, b, mirror = story.pair { brokers = { 1, 1 }, version = sim.pick { "2.1", "2.8", "3.9" } }
story.follow(mirror)
story.expect_refusal("cannot mirror", function() mirror:reverse() end)
local producer = sim.producer { cluster = a, topic = "orders", rate = 5 }
story.expect_refusal("is not quiet: orders-0 went from", function() mirror:promote() end)
producer:stop()
local open = story.begin(a, "open")
story.expect_refusal("has an open transaction", function() mirror:promote() end)
mirror:promote { abort = true }
open:commit()
story.await_stable(a)
a:commit("billing", "orders", 0, 3)
mirror:promote()
sim.expect_equal(story.committed_values(b), story.committed_values(a), "the records")
sim.expect_equal(b:committed("billing", "orders", 0), 3, "the group's offset")
