-- An abort marker reaches only a leader that is then deposed. The old leader drops it with its
-- entry in the aborted index, and takes the one that its successor wrote.
local faults = require "mirrorsim.faults"
local sim = require "mirrorsim"
local story = require "lib.story"

local a = story.cluster()
local producer = a:transaction("shop", { flow = sim.pick { 1, 2 } })
story.write(producer, "aborted")
local partition, leader = story.away_from_coordinator(a)
local filter = { topic = "orders", partition = partition }
local truncations = story.collect("log_truncated", filter)
local isolation
sim.on("marker_written", filter, function()
  isolation = faults.isolate(leader)
  return false
end)
producer:abort()
sim.await("another leader", function()
  return isolation and a:leader("orders", partition) ~= leader
end)
story.write(producer, "committed")
producer:commit()
story.expect_outcome(a, { "committed" })

isolation:heal()
story.await_whole(a)
sim.expect(#truncations > 0 and truncations[1].node == leader, "the old leader dropped its marker")

sim.phase "The old leader serves from its own index"
sim.await("its return to the lead", function()
  local present = a:leader("orders", partition)
  if present and present ~= leader then
    faults.crash(present, { duration = "5s" })
    sim.sleep "5s"
    story.await_whole(a)
  end
  return a:leader("orders", partition) == leader
end)
story.expect_outcome(a, { "committed" })
