-- KIP-279: two leaders in turn write the same offset alone, and the first leads again. The second
-- asks about an epoch that its leader never had, and must drop that epoch's record.
local faults = require "mirrorsim.faults"
local story = require "lib.story"

local a = story.cluster { 1, 2 }
local first, second = a:broker(1), a:broker(2)
story.write(a, "shared")
local stall = story.stall(second)
story.stall(first)
story.write(a, "x", { acks = 1 })
faults.elect(a, "orders", 0, { to = second })
story.write(a, "y", { acks = 1 })
faults.elect(a, "orders", 0, { to = first })
story.await_on_disk(first, "shared x")
story.await_on_disk(second, "shared y")
stall:heal()
story.expect_in_the_end(a, "shared x")
