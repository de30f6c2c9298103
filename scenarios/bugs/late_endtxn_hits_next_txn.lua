-- KAFKA-17754: a commit is held up, its retry ends the transaction, and the first copy arrives
-- during the next one. Under KIP-890 that one has another epoch, and can still be aborted.
local sim = require "mirrorsim"
local faults = require "mirrorsim.faults"
local story = require "lib.story"

local a = story.cluster { 1 }
local transaction = a:transaction("shop", { flow = 2, timeout = "4m" })
story.write(transaction, "committed")
local delay = faults.hold_message { api = "EndTxn", count = 1 }
transaction:commit()
story.write(transaction, "aborted")
delay:heal()
sim.sleep "1s"
transaction:abort()
story.expect_in_the_end(a, "committed")
