-- A mirror's partition moves away from a broker that is down, and back after the cut that it missed
-- has been forgotten. Its old log holds other records under the same epochs, and must go.
local sim = require "mirrorsim"
local faults = require "mirrorsim.faults"
local story = require "lib.story"

local a, b, into_b = story.pair()
local c = sim.cluster("C", { brokers = 4, controllers = 1 })
local into_c = c:create_mirror("a-to-c", { source = a })
story.write(a, "a", 9)
for _, mirror in ipairs { into_b, into_c } do
  mirror:start()
  mirror:await_caught_up()
  mirror:stop()
end
c:reassign("orders", 0, { 1, 2, 3 })
story.write(b, "b", 5)
story.write(c, "c", 5)

local absent = c:broker(3)
local outage = faults.crash(absent)
c:reassign("orders", 0, { 1, 2, 4 })
local mirror = c:create_mirror("b-to-c", { source = b })
mirror:start()
mirror:await_caught_up()
faults.elect(c, "orders", 0, { to = 4 })
story.write(b, "later", 2)
mirror:await_caught_up()
sim.sleep "10s"
sim.expect(story.values(c, absent):find "c5" ~= nil, "the broker that is down has C's records")

local cuts = story.record("log_cut", { node = absent })
c:reassign("orders", 0, { 3, 2, 4 }, { wait = false })
outage:heal()
sim.await("the move", function() return #c:reassignments() == 0 end)
sim.expect_equal({ cuts[1].previous, cuts[1].offset }, { 15, 0 }, "its first cut")
sim.expect_equal(story.values(c, absent), story.values(b), "its log")
