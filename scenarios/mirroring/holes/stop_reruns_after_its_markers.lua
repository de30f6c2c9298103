-- The leader goes down when its stop has committed an abort and the producer reset. Its successor
-- stops again, with a log that ends in B's own records. The failback must still cut A where the
-- mirrored records end, and not where that log did.
local sim = require "mirrorsim"
local faults = require "mirrorsim.faults"
local story = require "lib.story"

local a, b, forward = story.pair()
story.write(a, "a", 2)
story.begin(a, "open")
story.follow(forward)
local split = faults.partition(a, b)
story.write(a, "lost", 3)

local stops = story.record("mirror_state", { to = "STOPPING" })
sim.on("mirror_step", { to = "COMMITTED" }, function(event)
  faults.crash(event.node, { duration = "20s" })
  return false
end)
forward:stop()
sim.expect(stops[1].node ~= stops[#stops].node, "another leader stopped again")
sim.expect_equal({ stops[1].offset, stops[#stops].offset }, { 3, 5 }, "the log's end each time")
story.write(b, "b", 1)
split:heal()

local cuts = story.record("cut_recorded", { cluster = a })
story.follow(story.mirror(b, a))
sim.expect_equal(cuts[1].offset, 3, "the failback's cut")
sim.expect_equal(story.committed_values(a), "a1 a2 b1", "the committed records")
sim.expect_same_log(a, b, "orders")
