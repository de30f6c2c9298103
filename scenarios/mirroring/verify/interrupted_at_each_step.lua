-- At each step of a verification that takes them all, a leader goes down, on either cluster, or the
-- connections break. The verdict is the same each time.
local sim = require "mirrorsim"
local faults = require "mirrorsim.faults"
local keyed = require "lib.keyed"
local story = require "lib.story"
local verdicts = require "lib.verdicts"

-- A tombstone that only B has kept takes a second pass, and a value that only B has, a tail.
local a, b, mirror = keyed.pair "20s"
story.follow(mirror)
keyed.put(a, "x=1 y=1 y= z=1")
mirror:await_caught_up()
mirror:pause()
keyed.put(a, "x=2")
keyed.await_records(a, "z=1 x=2")

local function take_down(node)
  return sim.pick { faults.crash, faults.power_loss, faults.pause }(node, { duration = "5s" })
end

local BLOWS = {
  function() return take_down(b:leader("orders", 0)) end,
  function() return take_down(a:leader("orders", 0)) end,
  function() return faults.reset_connections(b) end,
}

for _, step in ipairs { "VERIFY", "VERIFY_RANGE", "VERIFY_TAIL", "VERIFY_AGAIN" } do
  for _, blow in ipairs(BLOWS) do
    sim.phase("A blow at " .. step)
    local fault
    sim.on("mirror_step", { to = step }, function()
      fault = blow()
      return false
    end)
    verdicts.expect(mirror, "SAME 0..4", nil, { timeout = "2m" })
    sim.expect(fault ~= nil, "the step was taken")
    fault:heal()
    story.await_isr(a)
    story.await_isr(b)
  end
end
mirror:stop()
