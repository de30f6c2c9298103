-- A stop cannot store its state, and then cannot append its abort, for lack of replicas. It may not
-- count as done, and the topic may not turn writable, until both have succeeded.
local sim = require "mirrorsim"
local faults = require "mirrorsim.faults"
local story = require "lib.story"

local a, b, mirror = story.pair()
story.begin(a, "open")
story.follow(mirror)
local stalls = {}
for i, follower in ipairs(b:followers("orders", 0)) do
  stalls[i] = faults.stall_replica(follower, "orders", 0)
end
story.write(a, "a", 1)
story.await_isr(b, 1)

local stored = story.record("mirror_state", { to = "STOPPING" })
local writable = story.record("partition_access", { to = "writable" })
local steps = story.record("mirror_step", { to = "STORE" })
local aborts = story.record("mirror_step", { to = "ABORT" })
local state_writes = faults.hold_message { api = "WriteMirrorStates" }
local stop = sim.spawn(mirror.stop, mirror)
sim.sleep "30s"
sim.expect(#steps > 1, "a write of the state has failed")
sim.expect_equal({ #stored, #writable }, { 0, 0 }, "progress without the stored state")

state_writes:heal()
mirror:await_state "STOPPING"
sim.sleep "30s"
sim.expect_equal({ #aborts, #writable }, { 0, 0 }, "progress without enough replicas")

stalls[1]:heal()
stop:join()
sim.expect_equal(#aborts, 1, "aborts")
story.write(b, "b", 1)
sim.expect_equal(story.committed_values(b), "a1 b1", "the committed records")
