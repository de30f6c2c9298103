-- A reader of committed records waits at the first batch of an open transaction, which aborts.
local sim = require "mirrorsim"
local story = require "lib.story"

local a = story.cluster { 1 }
story.write(a, "plain")
local transaction = a:transaction "shop"
story.write(transaction, "aborted")
story.read_committed(a)
sim.await("the reader to get there", function() return a:committed("billing", "orders", 0) end)
transaction:abort()
story.expect_in_the_end(a, "plain")
