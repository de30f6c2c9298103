-- A broker is cut off just as it passes a stop to the controller, and the stop succeeds through
-- another. The first copy arrives after the mirror was started again, and must not stop it.
local sim = require "mirrorsim"
local faults = require "mirrorsim.faults"
local story = require "lib.story"

local a, b, mirror = story.pair { config = { ["mirror.metadata.refresh.interval.ms"] = "1h" } }
story.write(a, "a", 1)
a:commit("billing", "orders", 0, 1)
mirror:start()

-- The stop's last offset sync ends just before it, so these delays step across its way there.
for delay_us = 100, 1500, 100 do
  mirror:await_caught_up()
  sim.sleep "30s"
  local outage
  sim.on("mirror_offsets_synced", { cluster = b }, function(event)
    sim.spawn(function()
      sim.sleep(delay_us .. "us")
      outage = faults.isolate(event.node)
    end)
    return false
  end)
  local began = sim.now()
  mirror:stop()
  sim.expect(sim.now() - began > 15, "the stop went through another broker")
  mirror:start()
  outage:heal()
  sim.sleep "30s"
  sim.expect_equal(mirror:describe()[1].state, "MIRRORING", "the state after healing")
end
