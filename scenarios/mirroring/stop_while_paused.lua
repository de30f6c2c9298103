-- A paused topic gets group offsets only at its stop: clamped to the log here, and only if the
-- source still has that log's last batch. Otherwise the stop warns.
local sim = require "mirrorsim"
local story = require "lib.story"
local sync = require "lib.sync"

local a, b, mirror = story.pair { brokers = { 2, 1 }, config = sync.OFTEN }
story.write(a, "a", 3)
a:commit("billing", "orders", 0, 1)
story.follow(mirror)
sync.await_offset(b, "billing", 1)
mirror:pause()
story.write(a, "b", 2)
a:commit("billing", "orders", 0, 2)
a:commit("ahead", "orders", 0, 5)
sync.let_refresh()
sim.expect_equal(b:committed("billing", "orders", 0), 1, "the offset during the pause")

local warnings = story.record("warning", { cluster = b })
mirror:stop()
sim.expect_equal(b:committed("billing", "orders", 0), 2, "the offset after the stop")
sim.expect_equal(b:committed("ahead", "orders", 0), 3, "the offset that was beyond the log")
sim.expect_equal(#warnings, 0, "warnings")

sim.phase "The source replaces the last batch during a pause"
story.follow(mirror)
story.lose_mirrored(mirror, 2, function() mirror:pause() end)
story.write(a, "other", 3)
a:commit("billing", "orders", 0, 7)
mirror:stop()
sim.expect_equal(story.values(b), "a1 a2 a3 b1 b2 doomed1 doomed2", "the records here")
sim.expect_equal(b:committed("billing", "orders", 0), 2, "the offset")
sim.expect_equal(sync.await_warning(warnings, "Groups may read records again"), 1, "warnings")
