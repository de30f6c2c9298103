-- A verification covers what was mirrored and both sides still hold, whatever the mirror's state.
local sim = require "mirrorsim"
local story = require "lib.story"
local verdicts = require "lib.verdicts"

local a, b, mirror = story.pair { version = sim.pick { "2.1", "3.9", "current" } }
story.expect_refusal("has no topics", function() mirror:verify() end)
story.follow(mirror)
verdicts.expect(mirror, "SAME 0..0")
story.expect_refusal("TOPIC_NOT_IN_CLUSTER_MIRROR", function() mirror:verify { topics = "x" } end)
story.write(a, "a", 6)
mirror:await_caught_up()
verdicts.expect(mirror, "SAME 0..6")

sim.phase "Paused, behind, and with another start"
mirror:pause()
story.write(a, "later", 2)
a:delete_records("orders", 0, 2)
local row = verdicts.expect(mirror, "SAME 2..6")
sim.expect_equal({ row.sourceStart, row.sourceEnd, row.destinationStart, row.destinationEnd },
  { 2, 8, 0, 6 }, "the bounds")

sim.phase "Stopped, with records of its own"
mirror:stop()
story.write(b, "b", 4)
verdicts.expect(mirror, "SAME 2..6")
b:delete_records("orders", 0, 4)
verdicts.expect(mirror, "SAME 4..6")
a:delete_records("orders", 0, 7)
verdicts.expect(mirror, "UNKNOWN 7..7", "no offsets in common")

sim.phase "Deleted"
mirror:delete()
story.expect_refusal("UNKNOWN_CLUSTER_MIRROR", function() mirror:verify() end)
