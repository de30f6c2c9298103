-- An unclean election at the source replaces records that were mirrored. The mirror fails and
-- keeps them, and starting it again is the operator's word to drop them.
local sim = require "mirrorsim"
local faults = require "mirrorsim.faults"
local story = require "lib.story"

local a, b, mirror = story.pair {
  topic_config = { ["min.insync.replicas"] = 1, ["unclean.leader.election.enable"] = true },
}
story.write(a, "a", 2)
mirror:start()
local behind = a:followers("orders", 0)[1]
local others = { a:leader("orders", 0), a:followers("orders", 0)[2] }
local lag = faults.crash(behind)
story.write(a, "doomed", 2)
mirror:await_caught_up()

local loss = faults.crash(others)
lag:heal()
sim.await("an unclean leader", function() return a:leader("orders", 0) == behind end)
story.write(a, "new", 3)
loss:heal()
sim.await("a failure for good", function() return mirror:describe()[1].retryAttempt == -1 end, "5m")
faults.crash(b:leader("orders", 0), { duration = "15s" })
sim.sleep "30s"
sim.expect_equal(mirror:describe()[1].state, "FAILED", "the state under another leader")
sim.expect_equal(story.values(b), "a1 a2 doomed1 doomed2", "the records kept")

mirror:stop()
mirror:start()
mirror:await_caught_up()
sim.expect_equal(story.values(b), "a1 a2 new1 new2 new3", "the records after a new start")
