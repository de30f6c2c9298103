-- Two mirrors of one source stop in the same leader epoch and take different writes. When one then
-- mirrors the other, only a comparison shows where they part, and only the recorded cut reaches the
-- replica that was down.
local sim = require "mirrorsim"
local faults = require "mirrorsim.faults"
local story = require "lib.story"

local a, b, into_b = story.pair()
local c = sim.cluster("C", { controllers = 1 })
local into_c = c:create_mirror("a-to-c", { source = a })
story.write(a, "a", 9)
for _, mirror in ipairs { into_b, into_c } do
  mirror:start()
  mirror:await_caught_up()
  mirror:stop()
end
story.write(b, "b", 5)
story.write(c, "c", 5)
sim.expect_equal(b:read("orders", 0)[14].epoch, c:read("orders", 0)[14].epoch, "the epochs")

local absent = c:followers("orders", 0)[1]
local outage = faults.crash(absent)
local joints = story.record("mirror_joint", { cluster = c })
local mirror = c:create_mirror("b-to-c", { source = b })
mirror:start()
mirror:await_caught_up()
sim.expect_equal({ joints[1].previous, joints[1].offset }, { 15, 9 }, "the joint")
sim.expect(story.values(c, absent):find "c5" ~= nil, "the replica that is down has C's records")

outage:heal()
sim.await("a full ISR", function() return #c:isr("orders", 0) == 3 end)
sim.expect_equal(story.values(c, absent), story.values(b), "the replica that missed the cut")
