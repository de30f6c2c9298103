-- A write is committed at the source, and times out waiting for its sync mirror. Its retries are
-- duplicates below the high watermark, and must wait all the same.
local sim = require "mirrorsim"
local faults = require "mirrorsim.faults"
local story = require "lib.story"

local a, b, mirror = story.pair { mirror_config = { mode = "sync" } }
mirror:start()
mirror:await_protected()
local shop = sim.producer { cluster = a, topic = "orders", rate = 5, request_timeout = "1s" }
sim.await("a first answer", function() return sim.measures().acked > 0 end)
faults.partition(a, b)
sim.sleep "10s"
sim.expect(#a:read("orders", 0) > #b:read("orders", 0), "the source has committed more")
faults.power_loss(a)
mirror:stop()
shop:move_to(b)
sim.expect_equal(sim.measures().lost, 0, "acknowledged records lost")
