-- The last copy of a stop takes the offsets of many groups. It asks each broker of the source for
-- all its groups at once, and so looks up no coordinator there.
local sim = require "mirrorsim"
local faults = require "mirrorsim.faults"
local story = require "lib.story"

local a, b, mirror = story.pair()
local count = sim.param("groups", 40)
story.write(a, "a", 4)
story.follow(mirror)
for i = 1, count do
  a:commit("group-" .. i, "orders", 0, i % 5)
end
faults.hold_message { api = "FindCoordinator", from = b, to = a }
mirror:stop()
for i = 1, count do
  sim.expect_equal(b:committed("group-" .. i, "orders", 0), i % 5, "the offset of group " .. i)
end
