-- KIP-1279: a group moves over with a commit of the source's leader epoch. Were the destination's
-- epoch lower, its consumer would take all metadata there for stale.
local sim = require "mirrorsim"
local story = require "lib.story"

local a = story.cluster { 1 }
a:bump_epoch("orders", 0, 30)
story.write(a, "read")
local group = sim.consumer_group("billing", { cluster = a, topic = "orders", commit = "sync" })
sim.await("a commit", function() return a:committed("billing", "orders", 0) == 1 end)
local b = story.mirror_of(a)
sim.await("its copy", function() return b:committed("billing", "orders", 0) == 1 end)
group:move_to(b)
story.write(a, "unread")
sim.settle()
sim.expect_equal(b:committed("billing", "orders", 0), 2, "the group's offset on B")
