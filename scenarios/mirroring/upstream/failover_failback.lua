-- A failback cuts only the tail that was never mirrored, and copies only what came after.
local sim = require "mirrorsim"
local faults = require "mirrorsim.faults"
local story = require "lib.story"

local a, b, forward = story.pair()
story.write(a, "a", 3)
forward:start()
forward:await_caught_up()
local split = faults.partition(a, b)
story.write(a, "lost", 2)
forward:stop()
story.write(b, "b", 2)
split:heal()

local cuts = story.record("log_cut", { cluster = a })
local back = a:create_mirror("b-to-a", { source = b })
back:start()
back:await_caught_up()
sim.expect_equal(story.values(a), "a1 a2 a3 b1 b2", "A after the failback")
sim.expect_equal(#cuts, 3, "cuts, one a replica")
for _, cut in ipairs(cuts) do
  sim.expect_equal({ cut.previous, cut.offset }, { 5, 3 }, "the cut")
end
sim.expect_equal(sim.measures().lost, 2, "records lost")
