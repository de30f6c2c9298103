-- A starts to mirror its own mirror, which has not stopped and so has noted no last mirror epoch.
-- Were A to cut to zero for lack of one, the mirror would follow, and every copy would be gone.
local sim = require "mirrorsim"
local faults = require "mirrorsim.faults"
local hazard = require "lib.hazard"
local story = require "lib.story"

local a, b, into_b = story.pair { brokers = { 1, 1 } }
local c = story.cluster("C", { brokers = 1 })
story.write_at(a, "a", 0)
story.follow(into_b)
story.follow(story.mirror(b, c))
hazard.allow_cuts(b)
hazard.allow_cuts(c)
local cuts = story.record("log_cut", { offset = 0, previous = 1 })

sim.phase "A loop that shows is refused"
story.expect_refusal("Stop its mirror a-to-b", function() story.mirror(b, a):start() end)

sim.phase "One through a cluster that is out of reach goes unnoticed"
local split = faults.partition(b, c)
local into_a = story.follow(story.mirror(c, a))
split:heal()
into_b:await_caught_up()
story.expect_refusal("POLICY_VIOLATION", function() story.write(a, "refused", 1) end)
sim.sleep "10s"
sim.expect_equal(#cuts, 0, "logs emptied")
for _, cluster in ipairs { a, b, c } do
  story.expect_replicas(cluster, "a0")
end
into_a:stop()
