-- A coordinator loses its latest records, and gives out an epoch that a partition still has open.
-- The partition adds the new transaction to the old one, and a later marker decides both.
local sim = require "mirrorsim"
local faults = require "mirrorsim.faults"

local STATE = "__transaction_state"
local a = sim.cluster("A", {
  controllers = 1,
  config = { ["transaction.state.log.num.partitions"] = 1, ["broker.session.timeout.ms"] = "4s" },
})
a:create_topic("orders", { partitions = 2 })

local function write(transaction, partition, value)
  transaction:produce("orders", partition, { { value = value } })
end

local first = a:transaction("shop", { flow = 2, timeout = "15m" })
a:alter_topic(STATE, { ["unclean.leader.election.enable"] = true })
local behind, other = table.unpack(a:followers(STATE, 0))
local lag = faults.crash(behind)
write(first, 1, "committed")
first:commit()
write(first, 0, "open")

local loss = faults.crash { a:leader(STATE, 0), other }
lag:heal()
sim.await("an unclean leader", function() return a:leader(STATE, 0) == behind end)
loss:heal()

local second = a:transaction("shop", { flow = 2 })
sim.expect_equal(second.producer_epoch, first.producer_epoch, "the epoch that is given out again")
write(second, 0, "taken for a repeat")
write(second, 0, "joins the open transaction")
write(second, 1, "elsewhere")
second:commit()
write(second, 0, "aborted")
second:abort()
sim.settle()
sim.expect_equal(a:read("orders", 0, { isolation = "read_committed" }), {})
