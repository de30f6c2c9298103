-- The old source's brokers all crash as its cut is recorded. Each then applies the cut with a high
-- watermark from its last checkpoint, below records that were acknowledged.
local sim = require "mirrorsim"
local faults = require "mirrorsim.faults"
local story = require "lib.story"

local a = story.cluster({ 1, 2 }, {}, { ["replica.high.watermark.checkpoint.interval.ms"] = "1h" })
story.write(a, "shared")
local b, mirror = story.mirror_of(a)
local split = faults.partition(a, b)
story.write(a, "unmirrored")
mirror:stop()
split:heal()

sim.on("cut_recorded", { cluster = a }, function()
  faults.crash(a:brokers(), { duration = "1s" })
  return false
end)
a:create_mirror("b-to-a", { source = b }):start()
story.expect_in_the_end(a, "shared")
