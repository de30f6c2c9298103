-- A mirror that would close a ring of three clusters is refused: no cluster could take writes, and
-- aligning the first with the last would cut records that exist nowhere else.
local sim = require "mirrorsim"
local faults = require "mirrorsim.faults"
local story = require "lib.story"

local a, b, into_b = story.pair()
local c = sim.cluster("C", { controllers = 1 })
local into_c = c:create_mirror("b-to-c", { source = b })
local into_a = a:create_mirror("c-to-a", { source = c })
story.write(a, "a", 3)
for _, mirror in ipairs { into_b, into_c } do
  mirror:start()
  mirror:await_caught_up()
end
story.expect_refusal("Stop its mirror a-to-b first", function() into_a:start() end)
story.write(a, "more", 1)
into_c:await_caught_up()

sim.phase "Once the ring is open it is a chain"
into_b:stop()
into_a:start()
story.write(b, "b", 2)
into_c:await_caught_up()
into_a:await_caught_up()
sim.expect_equal(story.values(a), "a1 a2 a3 more1 b1 b2", "the records at the chain's end")

sim.phase "A cluster further up that does not answer is no obstacle"
into_a:stop()
faults.crash(b)
into_a:start()
into_a:await_caught_up()
