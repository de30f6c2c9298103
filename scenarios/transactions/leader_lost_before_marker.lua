-- A partition's leader dies between the decision and its marker. The marker goes to the next one.
local faults = require "mirrorsim.faults"
local sim = require "mirrorsim"
local story = require "lib.story"

local a = story.cluster()
local producer = a:transaction("shop", { flow = sim.pick { 1, 2 } })
story.write(producer, "order")
local partition, leader = story.away_from_coordinator(a)
local markers = story.collect("marker_written", { topic = "orders", partition = partition })
sim.on("transaction_state", { to = "PrepareCommit" }, function()
  faults[sim.pick { "crash", "power_loss" }](leader)
  return false
end)
producer:commit()
story.expect_outcome(a, { "order" })
sim.expect(#markers > 0 and markers[1].node ~= leader, "a new leader wrote the marker")
