-- KAFKA-8351: a commit marker lies in a later segment than its record, and must stay as long. A
-- replica that copies the cleaned log and leads would otherwise take the transaction for open.
local sim = require "mirrorsim"
local story = require "lib.story"

local a = sim.cluster("A", { controllers = 1, brokers = 2, config = story.CLEANING })
a:create_topic("orders", { assignment = { { 1 } }, config = story.COMPACTED })
local transaction = a:transaction("shop", { flow = 1 })
local long = string.rep("v", 150)
transaction:produce("orders", 0, { { key = "kept", value = long } })
transaction:commit()
story.outlast_markers(a)
a:reassign("orders", 0, { 2 })
story.read_committed(a)
sim.settle()
local records = a:read("orders", 0, { isolation = "read_committed" })
sim.expect_equal(records[1].value, long, "the committed record")
sim.expect(#records < 7, "the log to be cleaned")
