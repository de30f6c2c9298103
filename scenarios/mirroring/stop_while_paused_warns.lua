-- A paused topic gets no group offsets, not even at its stop, which must say so.
local sim = require "mirrorsim"
local story = require "lib.story"
local sync = require "lib.sync"

local a, b, mirror = sync.pair()
story.write(a, "a", 2)
a:commit("billing", "orders", 0, 1)
story.follow(mirror)
sync.await_offset(b, "billing", 1)
mirror:pause()
a:commit("billing", "orders", 0, 2)

local warnings = story.record("warning", {})
mirror:stop()
sim.expect_equal(b:committed("billing", "orders", 0), 1, "the offset")
sim.expect_equal(sync.await_warning(warnings, "Groups may read records again"), 1, "warnings")
