-- A transaction spans two partitions, and the source is lost when only one has its commit marker.
-- The stop aborts the other part. This is a known limit, which must be counted.
local sim = require "mirrorsim"
local faults = require "mirrorsim.faults"
local story = require "lib.story"

local a, b, mirror = story.pair { partitions = 2 }
story.follow(mirror)
local transaction = a:transaction "payment"
transaction:produce("orders", 0, { { value = "debit" } })
transaction:produce("orders", 1, { { value = "credit" } })
mirror:await_caught_up()

local late = a:leader("orders", 1)
sim.expect(late ~= a:leader("orders", 0), "the partitions have different leaders")
faults.partition(late, b)
transaction:commit()
sim.await("the first marker", function() return story.committed_values(b, 0) == "debit" end)
sim.await("the second, on A", function() return story.committed_values(a, 1) == "credit" end)
faults.power_loss(a)
mirror:stop()

b:produce("orders", 1, { { value = "next" } })
sim.expect_equal(story.committed_values(b, 0), "debit", "the part that was committed")
sim.expect_equal(story.committed_values(b, 1), "next", "the part that was aborted")
sim.expect_equal(sim.measures().torn_transactions, 1, "torn transactions")
