-- C mirrors B, and only its leader has "b30" when it goes down. B drops that for A's "a30 a30",
-- which C's new, empty leader copies. It has nothing to cut, but must record a cut all the same, or
-- the old leader comes back with a log that passes for its own.
local sim = require "mirrorsim"
local faults = require "mirrorsim.faults"
local hazard = require "lib.hazard"
local story = require "lib.story"

local _, b, into_b = story.pair { brokers = { 1, 1 } }
local c = story.cluster("C", { brokers = 2 })
story.follow(into_b)
local into_c = story.follow(story.mirror(b, c))
local first, second = c:leader("orders", 0), c:followers("orders", 0)[1]
local stall = faults.stall_replica(second, "orders", 0)
hazard.collide(into_b)
sim.await("C's leader to copy", function() return story.log(first) == "b30" end)

local split = faults.partition(b, c)
local outage = faults.crash(first)
hazard.await_leader(c, second)
story.expect_log(second, "")
stall:heal()
story.follow(into_b)
split:heal()
into_c:await_caught_up()
hazard.expect_lookalike(c, first)

outage:heal()
story.expect_replicas(c, "a30 a30")
