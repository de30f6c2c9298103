-- The leader that has copied a stale log afresh dies before it has stored that. Its successor must
-- not take the new log for the stale one.
local sim = require "mirrorsim"
local faults = require "mirrorsim.faults"
local keyed = require "lib.keyed"
local story = require "lib.story"

local a, b, mirror = keyed.pair "2s"
keyed.put(a, "a=1")
story.follow(mirror):pause()
keyed.put(a, "b=1")
sim.sleep "5s"
mirror:resume()
story.await_final_failure(mirror, "delete.retention.ms")

local leader = b:leader("orders", 0)
local hold
sim.on("log_cut", { node = leader, topic = "orders", offset = 0 }, function()
  hold = faults.hold_message { api = "WriteMirrorStates", from = leader }
  return false
end)
mirror:recover()
sim.await("the new copy", function() return hold and b:offsets("orders", 0).high_watermark == 2 end)
local outage = faults.crash(leader)
sim.sleep "20s" -- for another to lead, and to store a state of its own
hold:heal()
outage:heal()
sim.settle()
sim.expect_equal(mirror:describe()[1].state, "MIRRORING")
