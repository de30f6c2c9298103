-- While the mirror is paused, its source's topic is created again and grows past the copy. The
-- partition must fail, and not join the two histories.
local sim = require "mirrorsim"
local story = require "lib.story"

local a = story.cluster { 1 }
story.write(a, "old")
local b, mirror = story.mirror_of(a)
mirror:pause()
a:delete_topic "orders"
a:create_topic "orders"
story.write(a, "new")
story.write(a, "newer")
mirror:resume()
sim.sleep "10s"
story.expect_in_the_end(b, "old")
mirror:await_state "FAILED"
