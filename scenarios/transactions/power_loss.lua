-- Brokers lose power one after the other, with a transaction open and aborted ones spread over many
-- segments. Each rebuilds its aborted index, and the open transaction still commits.
local faults = require "mirrorsim.faults"
local sim = require "mirrorsim"
local story = require "lib.story"

local a = story.cluster { ["log.segment.bytes"] = 400 }
local patient = a:transaction("patient", { timeout = "10m" })
local busy = a:transaction("busy", { flow = sim.pick { 1, 2 }, timeout = "10m" })
local expected = {}
local elections = story.collect("leader_elected", { topic = "orders" })

for round, broker in ipairs(a:brokers()) do
  story.write(patient, "patient " .. round)
  expected[#expected + 1] = "patient " .. round
  for i = 1, 4 do
    story.write(busy, "busy " .. i)
    if i == round then
      busy:commit()
      expected[#expected + 1] = "busy " .. i
    else
      busy:abort()
    end
  end
  faults.power_loss(broker, { duration = "5s" })
  story.await_whole(a)
  sim.expect_equal(a:offsets("orders", 0).last_stable, 0, "the last stable offset")
end
patient:commit()
story.expect_outcome(a, expected)
sim.expect(#elections >= 3, "brokers that had lost power came to lead")

sim.phase "All restart, and trust their files"
faults.restart(a)
story.expect_outcome(a, expected)
