-- After an unclean election at the source, ULE_RECOVERY waits for a replica that is dead. A stop
-- ends that wait, and the replica drops what the source lost whenever it does come back.
local sim = require "mirrorsim"
local faults = require "mirrorsim.faults"
local hazard = require "lib.hazard"
local story = require "lib.story"

local a, b, mirror = story.pair { brokers = { 2, 3 }, topic_config = hazard.UNCLEAN }
story.follow(mirror)
hazard.allow_cuts(b)
local elect_stale_replica = hazard.fork(a)
mirror:await_caught_up()
story.expect_replicas(b, "b30")
local dead = b:followers("orders", 0)[1]
local outage = faults.crash(dead)
elect_stale_replica()
mirror:await_state "ULE_RECOVERY"
sim.sleep "5m"
sim.expect_equal(mirror:describe()[1].state, "ULE_RECOVERY", "the state, much later")

mirror:stop()
story.write(b, "c", 1)
story.expect_log(dead, "b30")
outage:heal()
story.await_isr(b)
sim.expect_equal(story.values(b, dead), "c1", "the records of the replica that was dead")
