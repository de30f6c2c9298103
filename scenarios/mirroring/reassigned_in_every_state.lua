-- A partition moves to another broker in each state that can last, and is still in it there.
local sim = require "mirrorsim"
local faults = require "mirrorsim.faults"
local loss = require "lib.loss"
local story = require "lib.story"

local a, b, mirror = loss.pair()
story.write(a, "a", 1)
story.follow(mirror)

local function move_in(state)
  mirror:await_state(state, "5m")
  local heir = b:broker(b:leader("orders", 0).id % 3 + 1)
  local entered = story.record("mirror_state", { node = heir, to = state })
  b:reassign("orders", 0, { heir })
  sim.await(state .. " on the new leader", function() return #entered > 0 end)
end

move_in "MIRRORING"
mirror:pause()
move_in "PAUSED"
mirror:resume()
loss.replace_a_record(mirror, "b")
story.await_failure(mirror, "replaced")
move_in "FAILED"
mirror:recover()
mirror:await_caught_up()

sim.phase "Removing a dead replica ends the wait for it"
b:alter_topic("orders", {
  ["mirror.unclean.leader.election.enable"] = true, ["min.insync.replicas"] = 1,
})
local leader = b:leader("orders", 0)
local dead = b:broker(leader.id % 3 + 1)
b:reassign("orders", 0, { leader, dead })
faults.crash(dead)
loss.replace_a_record(mirror, "c")
mirror:await_state "ULE_RECOVERY"
b:reassign("orders", 0, { leader })
mirror:await_caught_up()
sim.expect_equal(story.values(b), "a1 b1 c1", "the records")
