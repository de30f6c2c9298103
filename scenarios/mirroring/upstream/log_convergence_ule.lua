-- With mirror.unclean.leader.election.enable, the mirror follows its source through unclean
-- elections that replace mirrored records, and so does the mirror back after a failover.
local sim = require "mirrorsim"
local story = require "lib.story"

local a, b, forward = story.pair()
story.write(a, "a", 2)
story.follow(forward)

local function follow_through_loss(mirror, prefix)
  mirror.cluster:alter_topic("orders", { ["mirror.unclean.leader.election.enable"] = true })
  local recoveries = story.record("mirror_state", { cluster = mirror.cluster, to = "ULE_RECOVERY" })
  story.lose_mirrored(mirror, 2)
  story.write(mirror.source, prefix, 3)
  mirror:await_caught_up "5m"
  sim.expect(#recoveries > 0, "the mirror has had to cut")
  story.expect_replicas(mirror.cluster, story.log(mirror.source))
end

follow_through_loss(forward, "x")
follow_through_loss(forward, "y")
forward:stop()
follow_through_loss(story.follow(story.mirror(b, a)), "z")
sim.expect_equal(story.values(a), "a1 a2 x1 x2 x3 y1 y2 y3 z1 z2 z3", "the records")
sim.expect_same_log(a, b, "orders")
