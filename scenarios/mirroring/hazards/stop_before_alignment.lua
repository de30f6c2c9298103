-- A holds "a30 a30" and B "b30". A begins to fail back, but is stopped before it has cut anything,
-- so its log's end says nothing of what it shares with B. When B mirrors A again, "b30" must go.
local sim = require "mirrorsim"
local faults = require "mirrorsim.faults"
local hazard = require "lib.hazard"
local story = require "lib.story"

local a, b, forward = story.pair { brokers = { 1, 1 } }
hazard.collide(story.follow(forward))
local back = story.mirror(b, a)
local states = story.record("mirror_state", { cluster = a, to = "STOPPING" })
local split
sim.on("mirror_state", { cluster = a, to = "LOG_ALIGNMENT" }, function()
  split = faults.partition(a, b)
  return false
end)
back:start()
sim.await("the alignment to begin", function() return split end)
back:stop()
split:heal()
sim.expect_equal({ states[1].from, states[1].offset }, { "LOG_ALIGNMENT", 2 }, "where A stopped")
story.expect_log(a, "a30 a30")
hazard.expect_lookalike(a, b)

story.follow(forward)
story.expect_replicas(b, "a30 a30")
