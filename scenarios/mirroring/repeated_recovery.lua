-- A recovery from an outage brings a loss to light, and its answer never reaches the operator. The
-- client's repeat is no consent to that loss.
local sim = require "mirrorsim"
local faults = require "mirrorsim.faults"
local loss = require "lib.loss"
local story = require "lib.story"

local a, b, mirror = loss.pair { ["mirror.failed.retry.max.attempts"] = 0 }
story.write(a, "a", 1)
story.follow(mirror)
local split
sim.on("leader_elected", { cluster = a, unclean = true }, function()
  split = faults.partition(a, b)
  return false
end)
loss.replace_a_record(mirror, "b")
story.await_failure(mirror, "does not answer")
split:heal()
sim.sleep "30s"

local repeats, refusals = nil, story.record("mirror_step", { to = "REFUSE" })
sim.on("mirror_state", { from = "FAILED", to = "MIRRORING" }, function()
  repeats = faults.hold_message { api = "RecoverMirrorTopics" }
  faults.crash(b:brokers(), { duration = "1s" })
  return false
end)
local recovery = sim.spawn(mirror.recover, mirror)
story.await_final_failure(mirror, "replaced")
repeats:heal()
sim.expect_equal(recovery:join(), { "orders" }, "the topics that the repeat found failed")
sim.sleep "30s"
sim.expect(#refusals > 0, "a cut was refused")
sim.expect_equal(story.values(b), "a1 doomed1", "the records")
mirror:recover()
mirror:await_caught_up()
