-- Hole 13. A fetch by name is delayed while the topic is deleted, created again and refilled. Its
-- answer shows no error. Nothing of the new topic is appended, even with the unclean option on.
local sim = require "mirrorsim"
local faults = require "mirrorsim.faults"
local story = require "lib.story"

local version = sim.param("version", sim.pick { "2.1", "2.8" })
local a, b, mirror = story.pair { version = version, brokers = { 1, 2 } }
story.write(a, "old", 2)
story.follow(mirror)
b:alter_topic("orders", { ["mirror.unclean.leader.election.enable"] = true })
local epoch = a:leader_epoch("orders", 0)
local failures = story.record("mirror_state", { to = "FAILED" })

local delay = faults.hold_message { api = "Fetch", from = b, to = a }
sim.sleep "2s"
a:delete_topic "orders"
a:create_topic("orders", {})
story.write(a, "new", 4)
sim.expect_equal(a:leader_epoch("orders", 0), epoch, "the new topic's epoch")
sim.expect_equal(#failures, 0, "failures before the fetch arrives")
delay:heal()

sim.expect_equal(story.await_failure(mirror, "created again").retryAttempt, -1, "the attempts")
a:commit("billing", "orders", 0, 1)
sim.sleep "70s"
sim.expect_equal(story.values(b), "old1 old2", "the mirror's records")
sim.expect_equal(b:committed("billing", "orders", 0), nil, "an offset of the new topic")

if version == "2.1" then
  mirror:recover()
  sim.await("the new topic's records", function()
    return story.values(b) == "new1 new2 new3 new4"
  end)
end
