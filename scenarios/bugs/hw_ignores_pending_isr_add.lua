-- KIP-497: the controller has added a replica to the ISR, and the leader has not heard. A write
-- must wait for that replica, which is elected next.
local sim = require "mirrorsim"
local faults = require "mirrorsim.faults"
local story = require "lib.story"

local a = story.cluster({ 1, 3, 2 }, nil, story.IMPATIENT)
local leader, joiner = a:broker(1), a:broker(3)
local stall = story.stall(joiner)
story.write(a, "early")
story.await_isr(a, 2)
faults.hold_message { api = "Fetch", from = leader, to = a:controllers() }
faults.drop_response { api = "AlterPartition", from = leader }
sim.sleep "1s"
stall:heal()
story.await_isr(a, 3)

story.stall(joiner)
sim.spawn(story.write, a, "late")
story.await_on_disk(a:broker(2), "early late")
sim.sleep "500ms"
story.await_on_disk(joiner, "early")
faults.crash(leader)
story.await_leader(joiner)
sim.sleep "5s"
story.expect_in_the_end(a, "early late")
