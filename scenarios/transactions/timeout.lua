-- A producer falls silent. Its transaction is aborted when its time is up, though the coordinator
-- changes meanwhile, and the producer cannot commit it any more. Then its idle id expires.
local faults = require "mirrorsim.faults"
local sim = require "mirrorsim"
local story = require "lib.story"

local a = story.cluster { ["transactional.id.expiration.ms"] = "20s" }
story.expect_refusal("INVALID_TRANSACTION_TIMEOUT", a.transaction, a, "shop", { timeout = "1h" })
local producer = a:transaction("shop", { flow = sim.pick { 1, 2 }, timeout = "10s" })
local began = story.collect("transaction_state", { to = "Ongoing" })
local aborts = story.collect("transaction_state", { to = "PrepareAbort", reason = "it timed out" })
local expiries = story.collect("transaction_state", { to = "Dead" })
story.write(producer, "abandoned")
faults.crash(began[1].node, { duration = "5s" })

story.expect_outcome(a, {})
sim.expect(aborts[1].node ~= began[1].node, "the next coordinator aborted it")
local lasted = aborts[1].time - began[1].time
sim.expect(lasted > 9.9 and lasted < 11, ("it lasted its ten seconds, not %.1f"):format(lasted))
story.expect_refusal(producer.flow == 1 and "PRODUCER_FENCED" or "INVALID_TXN_STATE",
  producer.commit, producer)

sim.await("the id's expiry", function()
  return #expiries > 0
end)
local successor = a:transaction "shop"
sim.expect(successor.producer_id ~= producer.producer_id, "an expired id gets a new producer id")
story.write(successor, "order")
successor:commit()
story.expect_outcome(a, { "order" })
