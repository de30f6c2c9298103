-- A mirror back to the source is refused while the forward one runs or is paused, and that one goes
-- on. Two that start at the same moment cut nothing, and stopping either frees the other.
local sim = require "mirrorsim"
local faults = require "mirrorsim.faults"
local story = require "lib.story"

local a, b, forward = story.pair()
local back = story.mirror(b, a)
story.write(a, "a", 1)
story.follow(forward)
story.expect_refusal("Stop its mirror a-to-b first", function() back:start() end)
forward:pause()
story.expect_refusal("Stop its mirror a-to-b first", function() back:start() end)
forward:resume()
story.write(a, "b", 1)
forward:await_caught_up()

sim.phase "Both at once"
forward:stop()
story.write(b, "c", 1)
local slow = faults.hold_message { api = "DescribeConfigs" } -- which follows the check for loops
local starts = { sim.spawn(forward.start, forward), sim.spawn(back.start, back) }
sim.sleep "1s"
local slower = faults.hold_message { api = "ConfirmMetadata" } -- which begins an alignment
slow:heal()
starts[1]:join()
starts[2]:join()
slower:heal()
story.await_failure(forward, "copies the partition from here")
story.await_failure(back, "copies the partition from here")
forward:stop()
back:await_caught_up "10m"
sim.expect_equal(story.values(a), "a1 b1 c1", "the records")
