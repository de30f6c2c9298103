-- The coordinator stores a failure, but its answers are lost. An operator sees the failure and
-- recovers before the leader knows that it is stored. The events must still show what was left.
local sim = require "mirrorsim"
local faults = require "mirrorsim.faults"
local loss = require "lib.loss"
local story = require "lib.story"

local a, b, mirror = loss.pair { ["mirror.state.topic.num.partitions"] = 1 }
story.write(a, "kept", 1)
story.follow(mirror)
local coordinator = b:leader("__mirror_state", 0)
if b:leader("orders", 0) == coordinator then
  faults.elect(b, "orders", 0, { to = b:followers("orders", 0)[1] })
end
sim.sleep "2s" -- for a new leader's own writes

local states = story.record("mirror_state", {})
local silence = faults.drop_response { api = "WriteMirrorStates", count = 1000 }
loss.replace_a_record(mirror, "new")
story.await_final_failure(mirror, "replaced")
local operator = sim.spawn(function() mirror:recover() end)
sim.sleep "3s"
sim.expect_equal(#states, 0, "the states that the leader knows to be stored")
silence:heal()
operator:join()
mirror:await_caught_up()
sim.expect_equal({ states[1].from, states[1].to }, { "FAILED", "MIRRORING" }, "the first change")
sim.expect_equal(story.values(b), "kept1 new1", "the records")
