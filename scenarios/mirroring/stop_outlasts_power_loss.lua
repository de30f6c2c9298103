-- A completed stop never runs again, so its producer reset must be on disk by then.
local sim = require "mirrorsim"
local faults = require "mirrorsim.faults"
local story = require "lib.story"

local a, b, mirror = story.pair()
story.write(a, "a", 3)
mirror:start()
mirror:await_caught_up()
mirror:stop()
faults.power_loss(b, { duration = "1s" })
sim.sleep "2s"
sim.expect_equal(b:produce("orders", 0, { { value = "b1" } }), 4, "the offset after the reset")
sim.expect_equal(story.values(b), "a1 a2 a3 b1", "the records")
