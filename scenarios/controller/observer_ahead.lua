-- A broker hears of an epoch from a candidate that no other voter hears from. The leader keeps its
-- majority, and cannot serve the broker in the older epoch. It must give way, or the broker stays
-- without metadata, and fenced, for as long as no election happens to come.
local sim = require "mirrorsim"
local faults = require "mirrorsim.faults"

local a = sim.cluster("A", { brokers = 1, controllers = 3 })
a:create_topic("before", { replicas = 1 })
local broker, leader = a:broker(1), a:controller()
local followers = {}
for _, voter in ipairs(a:controllers()) do
  if voter ~= leader then table.insert(followers, voter) end
end

sim.phase "A voter stands, and is cut off before it can ask for votes"
local candidate, epoch, has_heard
local cuts = { faults.partition(leader, followers[1]), faults.partition(leader, followers[2]) }
sim.on("quorum_state", { to = "candidate" }, function(event)
  candidate, epoch = event.node, event.epoch
  local other = candidate == followers[1] and 2 or 1
  faults.partition(candidate, followers[other])
  cuts[other]:heal()
  return false
end)
sim.await("a candidate", function() return candidate end)

sim.phase "The broker looks for a leader, and meets the candidate"
sim.on("quorum_state", { node = broker }, function(event) has_heard = event.epoch >= epoch end)
local search = faults.partition(broker, leader)
sim.await("the broker in the candidate's epoch", function() return has_heard end)
faults.crash(candidate)
search:heal()

a:create_topic("after", { replicas = 1 })
sim.expect_equal(a:produce("after", 0, { { value = "served" } }), 0, "the first offset")
