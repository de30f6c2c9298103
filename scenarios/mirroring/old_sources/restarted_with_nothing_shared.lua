-- The mirror was stopped before it had copied anything, and took writes. With no id and no record
-- in common, a second start keeps those writes and stays FAILED until it is recovered.
local sim = require "mirrorsim"
local story = require "lib.story"

local a, b, mirror = story.pair { version = "2.1" }
story.follow(mirror):stop()
story.write(a, "a", 2)
story.write(b, "b", 2)
mirror:start()
story.await_final_failure(mirror, "shares no record")
sim.settle()
sim.expect_equal(story.values(b), "b1 b2")
mirror:recover()
mirror:await_caught_up()
sim.expect_same_log(a, b, "orders")
