-- KAFKA-13141: a deposed leader fetches from the end of a tail of its own, and never gets the
-- answer. That fetch acknowledges nothing of what its successor holds at those offsets.
local sim = require "mirrorsim"
local faults = require "mirrorsim.faults"
local story = require "lib.story"

local a = story.cluster { 1, 2 }
local first, second = a:broker(1), a:broker(2)
story.write(a, "shared")
story.stall(second)
local stall = story.stall(first)
story.write(a, "private", { acks = 1 })
faults.elect(a, "orders", 0, { to = second })
local write = sim.spawn(story.write, a, "other")
story.await_on_disk(second, "shared other")

faults.drop_response { api = "Fetch", from = first, to = second }
stall:heal()
sim.sleep "3s"
story.await_on_disk(first, "shared private")
faults.crash(second)
story.await_leader(first)
write:join()
story.expect_in_the_end(a, "shared private other")
