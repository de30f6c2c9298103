-- Group offsets are copied, kept inside the log, and left alone where the group is active. After a
-- failback, the old cluster's commits are clamped to the cut.
local sim = require "mirrorsim"
local faults = require "mirrorsim.faults"
local story = require "lib.story"

local a, b, forward = story.pair { config = { ["mirror.metadata.refresh.interval.ms"] = "10s" } }
story.write(a, "a", 5)
forward:start()
forward:await_caught_up()
sim.consumer_group("active", { cluster = b, topic = "orders" })
sim.await("a commit on B", function() return b:committed("active", "orders", 0) == 5 end)
a:commit("active", "orders", 0, 1)
a:commit("plain", "orders", 0, 3)
a:commit("ahead", "orders", 0, 100)
sim.await("a sync", function() return b:committed("ahead", "orders", 0) end)
sim.sleep "10s"
sim.expect_equal(b:committed("plain", "orders", 0), 3, "a copied offset")
sim.expect_equal(b:committed("ahead", "orders", 0), 5, "an offset beyond the log")
sim.expect_equal(b:committed("active", "orders", 0), 5, "the active group's offset")

sim.phase "A stop syncs once more, and never after"
a:commit("plain", "orders", 0, 4)
forward:stop()
sim.expect_equal(b:committed("plain", "orders", 0), 4, "the offset after the stop")
story.write(a, "late", 3)
a:commit("late", "orders", 0, 8)
sim.sleep "30s"
sim.expect_equal(b:committed("late", "orders", 0), nil, "an offset from after the stop")

sim.phase "Failback"
story.write(b, "b", 6)
local back = a:create_mirror("b-to-a", { source = b, config = { ["groups.exclude"] = ".*" } })
back:start()
back:await_caught_up()
faults.crash(a:coordinator("late"), { duration = "15s" })
sim.expect_equal(a:committed("late", "orders", 0), 5, "a commit in the tail that was cut")
sim.expect_equal(a:committed("plain", "orders", 0), 4, "a commit below the cut")
