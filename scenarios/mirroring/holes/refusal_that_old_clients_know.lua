-- A write to a mirror topic is refused with an error that every client knows and does not retry,
-- where upstream has a new code. During a stop the error is one to retry, so that write gets in.
local sim = require "mirrorsim"
local faults = require "mirrorsim.faults"
local story = require "lib.story"

local a, b, mirror = story.pair()
story.write(a, "a", 1)
story.follow(mirror)
local began = sim.now()
for _, text in ipairs { "POLICY_VIOLATION", "a-to-b" } do
  story.expect_refusal(text, function() story.write(b, "refused", 1) end)
end
sim.expect(sim.now() - began < 5, "neither write was retried")

local cuts = faults.hold_message { api = "AlterMirrorPartitions" }
local stop = sim.spawn(mirror.stop, mirror)
mirror:await_state "STOPPING"
local write = sim.spawn(story.write, b, "patient", 1)
sim.sleep "5s"
sim.expect_equal(story.values(b), "a1", "the records during the stop")
cuts:heal()
stop:join()
write:join()
sim.expect_equal(story.values(b), "a1 patient1", "the records after it")
