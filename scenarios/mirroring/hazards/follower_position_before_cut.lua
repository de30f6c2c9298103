-- Both of B's replicas hold "a0", which an unclean election at A replaces by "b30". B's leader cuts
-- while its follower hears nothing and stays in the ISR. The follower's last position is offset 1,
-- but of the old log: the leader must not commit "b30" on the strength of it.
local sim = require "mirrorsim"
local faults = require "mirrorsim.faults"
local hazard = require "lib.hazard"
local story = require "lib.story"

local a, b, mirror = story.pair { brokers = { 2, 2 }, topic_config = hazard.UNCLEAN }
story.follow(mirror)
hazard.allow_cuts(b)
local doomed = a:leader("orders", 0)
local behind, lag = hazard.lose_follower(a)
story.write_at(a, "a", 0)
mirror:await_caught_up()
story.expect_replicas(b, "a0")

local split = faults.partition(a, b)
faults.crash(doomed)
lag:heal()
hazard.await_leader(a, behind)
story.write_at(a, "b", 30)

local leader, follower = b:leader("orders", 0), b:followers("orders", 0)[1]
local deafness = faults.hold_message { api = "Fetch", from = follower, to = b:controllers() }
sim.sleep "1s" -- for its last metadata fetch to be answered
local cuts = story.record("log_cut", { node = leader, offset = 0, previous = 1 })
local commits = story.record("high_watermark", { node = leader, topic = "orders", offset = 1 })
split:heal()
sim.await("the leader to cut", function() return cuts[1] end)
sim.sleep "2s"
story.expect_log(follower, "a0")
sim.expect_equal(#b:isr("orders", 0), 2, "the size of the ISR")
for _, commit in ipairs(commits) do
  sim.expect(commit.time < cuts[1].time, "nothing is committed without the follower")
end

deafness:heal()
mirror:await_caught_up()
story.expect_replicas(b, "b30")
