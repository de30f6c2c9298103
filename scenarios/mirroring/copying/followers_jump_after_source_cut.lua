-- The leader at the end of a chain goes on at its source's start. Its followers do so only after
-- the source has failed back and dropped that history. All replicas still hold the same log.
local sim = require "mirrorsim"
local faults = require "mirrorsim.faults"
local story = require "lib.story"

local a, b, forward = story.pair()
local c = story.cluster "C"
story.follow(forward)
local chained = story.follow(story.mirror(b, c))
chained:pause()
forward:stop()
story.write(b, "b", 3)
b:delete_records("orders", 0, 3)

story.await_isr(c)
local stalls = {}
for i, follower in ipairs(c:followers("orders", 0)) do
  stalls[i] = faults.stall_replica(follower, "orders", 0)
end
chained:resume()
sim.await("the jump", function() return story.values(c, c:leader("orders", 0)) == "b3" end)
chained:pause()
story.write(a, "a", 5)
story.follow(forward)

local jumps = story.record("log_truncated", { cluster = c, offset = 3 })
for _, stall in ipairs(stalls) do
  stall:heal()
end
sim.await("both followers to jump", function() return #jumps == 2 end)
sim.await("the record to be committed", function() return story.values(c) == "b3" end)
story.expect_replicas(c, story.log(c))
