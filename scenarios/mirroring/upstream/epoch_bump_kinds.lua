-- The mirror keeps its leader epoch ahead of the source in every way that it has, and says which.
local sim = require "mirrorsim"
local faults = require "mirrorsim.faults"
local story = require "lib.story"

local a, b, mirror = story.pair {
  brokers = { 1, 3 }, config = { ["mirror.metadata.refresh.interval.ms"] = "5s" },
}
local bumps = story.record("mirror_epoch_bumped", {})

local function expect_bump(reason, source_epoch)
  local bump = sim.await("a bump", function() return table.remove(bumps, 1) end)
  sim.expect_equal(bump.reason, reason, "the kind of bump")
  sim.expect_equal(bump.epoch, math.max(bump.previous, source_epoch) + 10, "the new epoch")
  return bump.epoch
end

story.write_at(a, "a", 5)
story.follow(mirror)
local epoch = expect_bump("start", 5)

sim.phase "Proactive: the gap shrinks to 3, which is enough, and then to 2"
story.write_at(a, "b", epoch - 3)
mirror:await_caught_up()
sim.expect_equal(bumps, {}, "bumps")
story.write_at(a, "c", epoch - 2)
epoch = expect_bump("proactive", epoch - 2)
mirror:await_caught_up()

sim.phase "Periodic: nothing is fetched, and a refresh shows the source's epoch"
mirror:pause()
story.write_at(a, "d", epoch + 5)
epoch = expect_bump("periodic", epoch + 5)
mirror:resume()
mirror:await_caught_up()

sim.phase "Reactive: a batch is ahead while the controller is slow to bump"
local slow = faults.hold_message { api = "BumpLeaderEpochs", to = b }
local fencings = story.record("mirror_state", { to = "EPOCH_FENCING" })
story.write_at(a, "e", epoch + 5)
mirror:await_state "EPOCH_FENCING"
sim.expect_equal(story.values(b), "a b c d", "the records before the bump")
slow:heal()
epoch = expect_bump("reactive", epoch + 5)
mirror:await_caught_up()
sim.expect_equal(#fencings, 1, "times in EPOCH_FENCING")

mirror:stop()
expect_bump("stop", epoch)
