-- A 2.1 source is upgraded under a running mirror, and gains topic ids that differ from those here.
-- The mirror goes on by name, and still refuses a topic that was created again.
local sim = require "mirrorsim"
local faults = require "mirrorsim.faults"
local story = require "lib.story"
local sync = require "lib.sync"

local created = story.record("topic_created", { topic = "orders" })
local a, b, mirror = story.pair { version = "2.1", brokers = { 3, 1 }, config = sync.OFTEN }
story.write(a, "a", 2)
story.follow(mirror)
sim.expect(created[1].topic_id ~= created[2].topic_id, "the ids differ")

a:upgrade(sim.random(0, 1) == 0 and "2.8" or "3.9")
faults.rolling_restart(a)
sync.restart(b)
local joints = story.record("mirror_joint", {})
faults.rolling_restart(a)
story.write(a, "b", 1)
a:commit("billing", "orders", 0, 3)
a:alter_topic("orders", { ["max.message.bytes"] = 50000 })
mirror:await_caught_up "5m"
sim.expect_equal(joints[#joints].reason, "Fetch", "the API that shows an upgraded source's epochs")
sync.await_offset(b, "billing", 3)
sync.await_config(b, "max.message.bytes", "50000")

sim.phase "Stopped, and started again"
mirror:stop()
story.write(a, "c", 1)
story.follow(mirror)
sim.expect_equal(story.values(b), "a1 a2 b1 c1", "the records")

sim.phase "A namesake at the source"
b:alter_topic("orders", { ["mirror.unclean.leader.election.enable"] = true })
a:delete_topic "orders"
a:create_topic("orders", {})
story.write(a, "new", 6)
a:commit("billing", "orders", 0, 4)
story.await_failure(mirror, "created again")
sync.let_refresh()
mirror:stop()
sim.expect_equal(story.values(b), "a1 a2 b1 c1", "the records kept")
sim.expect_equal(b:committed("billing", "orders", 0), 3, "the offset")
