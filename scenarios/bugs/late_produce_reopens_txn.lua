-- KIP-890: a produce of the older flow arrives after its transaction's abort. It may not open one
-- that no coordinator knows, and that would hold readers back for ever.
local sim = require "mirrorsim"
local faults = require "mirrorsim.faults"
local story = require "lib.story"

local a = story.cluster { 1 }
local transaction = a:transaction("shop", { flow = 1 })
story.write(transaction, "aborted")
local delay = faults.hold_message { api = "Produce", count = 1 }
local is_answered = pcall(story.write, transaction, "late", { timeout = "1s" })
sim.expect(not is_answered, "the produce to time out")
transaction:abort()
story.await_markers(a)
delay:heal()
sim.sleep "1s"
story.write(a, "plain")
story.read_committed(a)
story.expect_in_the_end(a, "plain")
