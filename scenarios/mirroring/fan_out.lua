-- B, C and D mirror A. One that is cut off holds up no other. When A is lost, B takes over and the
-- others follow it: C, which had copied more than B, cuts that, and D, which had less, catches up.
local sim = require "mirrorsim"
local faults = require "mirrorsim.faults"
local story = require "lib.story"

local a, b, into_b = story.pair()
local c, d = story.cluster "C", story.cluster "D"
local into_c, into_d = story.mirror(a, c), story.mirror(a, d)
story.write(a, "all", 2)
for _, mirror in ipairs { into_b, into_c, into_d } do
  story.follow(mirror)
  sim.expect_same_log(a, mirror.cluster, "orders")
end

faults.partition(a, d)
story.write(a, "most", 1)
into_b:await_caught_up()
faults.partition(a, b)
story.write(a, "few", 1)
into_c:await_caught_up()
sim.expect_equal({ story.values(b), story.values(c), story.values(d) },
  { "all1 all2 most1", "all1 all2 most1 few1", "all1 all2" }, "the three copies")

faults.power_loss(a)
into_b:stop()
story.write(b, "b", 1)
for mirror, joint in pairs { [into_c] = 3, [into_d] = 2 } do
  mirror:stop()
  local cuts = story.record("cut_recorded", { cluster = mirror.cluster })
  story.follow(story.mirror(b, mirror.cluster))
  sim.expect_equal(cuts[1].offset, joint, "the cut on " .. mirror.cluster.name)
  sim.expect_same_log(b, mirror.cluster, "orders")
end
