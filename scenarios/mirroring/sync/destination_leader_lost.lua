-- A record that only the destination's leader has is not confirmed: that leader and the source can
-- be lost together.
local sim = require "mirrorsim"
local faults = require "mirrorsim.faults"
local story = require "lib.story"

local a, b, mirror = story.pair { mirror_config = { mode = "sync" } }
mirror:start()
mirror:await_protected()
story.write(a, "safe", 1)
local leader = b:leader("orders", 0)
for _, follower in ipairs(b:followers("orders", 0)) do
  faults.partition(leader, follower)
end
pcall(a.produce, a, "orders", 0, { { value = "exposed" } }, { timeout = "2s" })
sim.expect_equal(story.values(b, leader), "safe1 exposed", "the log of the destination's leader")
faults.power_loss { a, leader }
mirror:stop()
sim.expect_equal(story.values(b), "safe1", "the log after the failover")
sim.expect_equal(sim.measures().lost, 0, "acknowledged records lost")
