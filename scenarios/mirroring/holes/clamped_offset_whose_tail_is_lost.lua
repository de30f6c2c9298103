-- Hole 9. An offset is clamped to the leader's log end, and that tail is lost with the leader, so
-- that upstream's commit lies beyond the log. Here it is clamped to what is committed.
local sim = require "mirrorsim"
local faults = require "mirrorsim.faults"
local story = require "lib.story"
local sync = require "lib.sync"

local a, b, mirror = story.pair { brokers = { 1, 3 }, config = sync.OFTEN }
story.write(a, "a", 2)
story.follow(mirror)
story.await_isr(b)
local leader = b:leader("orders", 0)
for _, follower in ipairs(b:followers("orders", 0)) do
  faults.stall_replica(follower, "orders", 0)
end
story.write(a, "tail", 3)
sim.await("the tail", function() return #b:read("orders", 0, { replica = leader }) == 5 end)
a:commit("billing", "orders", 0, 5)
sync.await_offset(b, "billing", 2)

faults.power_loss(a)
faults.power_loss(leader)
sim.await("another leader", function() return (b:leader("orders", 0) or leader) ~= leader end)
faults.heal()
faults.isolate(a)
mirror:stop()
sim.expect_equal(story.values(b), "a1 a2", "the log without its tail")
sim.expect_equal(b:committed("billing", "orders", 0), 2, "the offset after the failover")
