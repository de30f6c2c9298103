-- A partition that has used up its retries stays FAILED when the source is back, also under another
-- leader. Recovering restores the state that it left, and gives it all its attempts again.
local sim = require "mirrorsim"
local faults = require "mirrorsim.faults"
local story = require "lib.story"

local a, b, mirror = story.pair {
  brokers = { 1, 3 }, config = { ["mirror.failed.retry.max.attempts"] = 3 },
}
story.write(a, "a", 1)
story.follow(mirror)
sim.expect_equal(mirror:recover(), {}, "the topics recovered while none has failed")

local surrenders = story.record("mirror_gave_up", {})
local outage = faults.crash(a)
sim.await("the retries to run out", function() return #surrenders == 1 end)

sim.phase "Too early"
local states = story.record("mirror_state", {})
sim.expect_equal(mirror:recover { topics = "ord.*" }, { "orders" }, "the topics recovered")
local first = sim.await("a transition", function() return states[1] end)
sim.expect_equal({ first.from, first.to }, { "FAILED", "MIRRORING" }, "the transition")
sim.await("a first attempt", function() return mirror:describe()[1].retryAttempt == 1 end)
sim.await("the retries to run out again", function() return #surrenders == 2 end)

outage:heal()
story.write(a, "b", 1)
faults.elect(b, "orders", 0)
sim.sleep "70s"
local row = mirror:describe()[1]
sim.expect_equal({ row.state, row.retryAttempt }, { "FAILED", 3 }, "the partition")
sim.expect_equal(story.values(b), "a1", "the records")

mirror:recover()
mirror:await_caught_up()
sim.expect_equal(story.values(b), "a1 b1", "the records after the recovery")
