-- A sync mirror is promoted under load. Its sync hold goes, and only the fence stays.
local sim = require "mirrorsim"
local story = require "lib.story"

local a, b, mirror = story.pair { mirror_config = { mode = "sync" }, partitions = 2 }
local shop = sim.producer { cluster = a, topic = "orders", rate = 20 }
mirror:start()
mirror:await_protected()
sim.sleep(sim.random(0.5, 1.5))
mirror:promote()
shop:move_to(b)
sim.await("only the fence to be left", function()
  local holds = a:holds()
  return #holds == 1 and holds[1].kind == "fence"
end)
sim.expect(sim.measures().acked > 0, "records were acknowledged")
sim.expect_equal(sim.measures().lost, 0, "acknowledged records lost")
