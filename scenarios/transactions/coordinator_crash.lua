-- The coordinator dies just as it writes each state, before or after the record has reached the
-- other replicas. Its successor finishes the transaction, and sends the markers again.
local faults = require "mirrorsim.faults"
local sim = require "mirrorsim"
local story = require "lib.story"

local a = story.cluster()
local producer = a:transaction("shop", { flow = sim.pick { 1, 2 }, timeout = "10m" })
local expected = {}

for _, state in ipairs {
  "Ongoing", "PrepareCommit", "PrepareAbort", "CompleteCommit", "CompleteAbort",
} do
  sim.phase(state)
  local crashed
  sim.on("transaction_state", { to = state }, function(event)
    crashed = event.node
    faults[sim.pick { "crash", "power_loss" }](event.node, { duration = "5s" })
    return false
  end)
  story.write(producer, state)
  if state:find "Abort" then
    producer:abort()
  else
    producer:commit()
    expected[#expected + 1] = state
  end
  sim.await("the crash", function()
    return crashed
  end)
  story.expect_outcome(a, expected)
  story.await_whole(a)
end

sim.phase "Between the markers"
local completions = story.collect("transaction_state", { to = "CompleteCommit" })
story.write(producer, "last")
local coordinator = a:leader(story.STATE_TOPIC, 0)
sim.on("marker_written", {}, function()
  faults.crash(coordinator, { duration = "10s" })
  return false
end)
producer:commit()
expected[#expected + 1] = "last"
story.expect_outcome(a, expected)
sim.await("a successor to complete the transaction", function()
  return #completions > 0 and completions[#completions].node ~= coordinator
end)
