-- A stop works from every state, with the source gone and with a broker here lost at that moment.
local sim = require "mirrorsim"
local faults = require "mirrorsim.faults"
local story = require "lib.story"

local a, b, mirror = story.pair()
story.write(a, "a", 3)
local state = sim.pick { "LOG_ALIGNMENT", "EPOCH_FENCING", "MIRRORING", "FAILED" }
local reached = false
sim.on("mirror_state", { to = state == "FAILED" and "MIRRORING" or state }, function()
  faults.power_loss(a)
  reached = true
  return false
end)
mirror:start()
sim.await("the state", function() return reached end)
if state == "FAILED" then mirror:await_state("FAILED", "5m") end

local victim
local moment = sim.pick {
  { "mirror_state", { to = "STOPPING" } }, { "cut_recorded", {} }, { "log_cut", {} },
}
sim.on(moment[1], moment[2], function()
  victim = sim.pick { b:leader("orders", 0), b:followers("orders", 0)[1] }
  faults.power_loss(victim)
  return false
end)
sim.expect_equal(mirror:stop(), { "orders" }, "the topics stopped")
sim.expect(victim and not victim:is_up(), "a broker was lost during the stop")
story.write(b, "b", 1)
sim.expect(story.values(b):find "b1$" ~= nil, "the write is there")
