-- Recovering is consent to the cut that a partition refused. It outlasts the leader and the
-- controller that heard it, and covers neither a loss that was not yet known nor a later one.
local sim = require "mirrorsim"
local faults = require "mirrorsim.faults"
local loss = require "lib.loss"
local story = require "lib.story"

local a, b, mirror = loss.pair { ["metadata.log.max.record.bytes.between.snapshots"] = 1 }
story.write(a, "a", 1)
story.follow(mirror)

local function expect_refused_cut(kept)
  sim.expect_equal(story.await_failure(mirror, "replaced").retryAttempt, -1, "the attempt")
  sim.expect_equal(story.values(b), kept, "the records kept")
end

loss.replace_a_record(mirror, "b")
expect_refused_cut "a1 doomed1"
local split = faults.partition(a, b)
mirror:recover()
faults.crash(b, { duration = "1s" })
sim.sleep "30s"
sim.expect_equal(story.values(b), "a1 doomed1", "the records while the source is out of reach")
split:heal()
mirror:await_caught_up "5m"
sim.expect_equal(story.values(b), "a1 b1", "the records after the consent")

sim.phase "A later loss, with a recovery from the outage that hides it"
sim.on("leader_elected", { cluster = a, unclean = true }, function()
  split = faults.partition(a, b)
  return false
end)
loss.replace_a_record(mirror, "c")
story.await_failure(mirror, "does not answer")
sim.expect_equal(mirror:recover(), { "orders" }, "the topics recovered")
split:heal()
expect_refused_cut "a1 b1 doomed1"
mirror:recover()
mirror:await_caught_up()
sim.expect_equal(story.values(b), "a1 b1 c1", "the records after the second consent")
