-- Elections at the source pass the mirror's leader epoch. It raises its own before it appends, so
-- a group that moves over finds a leader that it can believe. With the bug mirror-epoch-not-bumped,
-- it does not.
local sim = require "mirrorsim"
local faults = require "mirrorsim.faults"
local story = require "lib.story"

local a, b, mirror = story.pair()
story.write(a, "a", 1)
mirror:start()
mirror:await_caught_up()
local epoch = b:leader_epoch("orders", 0)

local split = faults.partition(a, b)
while a:leader_epoch("orders", 0) <= epoch + 1 do
  local leader = a:leader("orders", 0)
  local stop = faults.crash(leader)
  sim.await("an election", function() return (a:leader("orders", 0) or leader) ~= leader end)
  stop:heal()
  sim.await("a full ISR", function() return #a:isr("orders", 0) == 3 end)
end
story.write(a, "b", 1)
local group = sim.consumer_group("billing", { cluster = a, topic = "orders" })
sim.await("a commit", function() return a:committed("billing", "orders", 0) == 2 end)
split:heal()
mirror:await_caught_up()
sim.expect(b:read("orders", 0)[2].epoch > epoch, "a batch was ahead of the mirror's epoch")
sim.expect(b:leader_epoch("orders", 0) > a:leader_epoch("orders", 0), "the mirror is ahead again")

mirror:stop()
group:move_to(b)
story.write(b, "c", 1)
sim.await("the group to go on", function() return b:committed("billing", "orders", 0) == 4 end)
sim.expect_equal(sim.measures().reprocessed, 0, "records read twice")
