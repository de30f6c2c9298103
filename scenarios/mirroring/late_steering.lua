-- A command that steers or defines a mirror is stalled on its way, and its repeat succeeds.
-- The first copy arrives after the operator has moved on, and must change nothing.
local sim = require "mirrorsim"
local faults = require "mirrorsim.faults"
local loss = require "lib.loss"
local story = require "lib.story"

local a, b, mirror = loss.pair()
story.write(a, "a", 1)
story.follow(mirror)

local function arrives_late(api, command, meanwhile)
  local stall, began = faults.hold_message { api = api, count = 1 }, sim.now()
  command(mirror)
  sim.expect(sim.now() - began > 15, "the first copy of " .. api .. " was stalled")
  meanwhile(mirror)
  stall:heal()
  sim.sleep "5s"
end

local function waiting(milliseconds)
  return function() mirror:alter { config = { ["fetch.wait.max.ms"] = milliseconds } } end
end

arrives_late("PauseMirrorTopics", mirror.pause, mirror.resume)
sim.expect_equal(mirror:describe()[1].state, "MIRRORING", "the state after a late pause")
arrives_late("ResumeMirrorTopics", mirror.resume, mirror.pause)
sim.expect_equal(mirror:describe()[1].state, "PAUSED", "the state after a late resume")
mirror:resume()
arrives_late("AlterClusterMirror", waiting(500), waiting(900))
sim.expect_equal(mirror:config()["fetch.wait.max.ms"], "900", "the config after a late change")

arrives_late("RecoverMirrorTopics", mirror.recover, function()
  loss.replace_a_record(mirror, "b")
  story.await_failure(mirror, "replaced")
end)
sim.expect_equal(story.values(b), "a1 doomed1", "the records after a late recovery")

mirror:stop()
arrives_late("DeleteClusterMirror", mirror.delete, function() story.mirror(a, b) end)
sim.expect_equal(#b:mirrors(), 1, "mirrors after a late deletion")
mirror:delete()
arrives_late("CreateClusterMirror", function() story.mirror(a, b) end, mirror.delete)
sim.expect_equal(#b:mirrors(), 0, "mirrors after a late creation")
