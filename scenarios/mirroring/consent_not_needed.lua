-- The source gets back what it had lost before a consented cut is made. Nothing is cut, and the
-- consent lapses: when the source loses the same record again, the partition refuses again.
local sim = require "mirrorsim"
local faults = require "mirrorsim.faults"
local story = require "lib.story"

local a, b, mirror = story.pair {
  brokers = { 2, 3 },
  topic_config = { ["min.insync.replicas"] = 1, ["unclean.leader.election.enable"] = true },
}
story.write(a, "a", 1)
local complete, behind = a:leader("orders", 0), a:followers("orders", 0)[1]
local outage = faults.crash(behind)
story.write(a, "rare", 1)
story.follow(mirror)

local function hand_over(from, to)
  local crash = faults.crash(from)
  outage:heal()
  outage = crash
  sim.await("an unclean leader", function() return a:leader("orders", 0) == to end)
end

hand_over(complete, behind)
story.await_failure(mirror, "has lost")
local split = faults.partition(a, b)
mirror:recover()
hand_over(behind, complete)
split:heal()
mirror:await_caught_up "5m"

hand_over(complete, behind)
story.await_failure(mirror, "has lost")
sim.expect_equal(story.values(b), "a1 rare1", "the records kept")
