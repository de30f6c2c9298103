-- A produce is stuck in the network while its transaction is aborted, and arrives after the marker.
-- In neither flow may it open a transaction, or slip into the next one.
local faults = require "mirrorsim.faults"
local sim = require "mirrorsim"
local story = require "lib.story"

local a = story.cluster { ["broker.session.timeout.ms"] = "30s" }
local expected = {}
for flow = 1, 2 do
  local producer = a:transaction("shop-" .. flow, { flow = flow })
  story.write(producer, "aborted")
  local partition, leader = story.away_from_coordinator(a)
  local markers = story.collect("marker_written", { topic = "orders", partition = partition })
  local decisions = story.collect("transaction_state", { to = "PrepareAbort" })

  local leader_cut_off = faults.isolate(leader)
  local late = sim.spawn(pcall, producer.produce, producer, "orders", partition, {
    { value = "late" },
  })
  local abort = sim.spawn(producer.abort, producer)
  sim.await("the decision", function()
    return #decisions > 0
  end)
  local script_cut_off = faults.isolate(a:brokers())
  leader_cut_off:heal()
  sim.await("the marker", function()
    return #markers > 0
  end)
  sim.sleep "200ms"
  script_cut_off:heal()

  local succeeded, message = late:join()
  local refusal = flow == 1 and "TRANSACTION_ABORTABLE" or "INVALID_PRODUCER_EPOCH"
  sim.expect(not succeeded and message:find(refusal), refusal .. ", but got " .. tostring(message))
  abort:join()
  story.expect_outcome(a, expected)

  local successor = a:transaction("shop-" .. flow, { flow = flow })
  story.write(successor, "committed")
  successor:commit()
  expected[flow] = "committed"
  story.expect_outcome(a, expected)
end
