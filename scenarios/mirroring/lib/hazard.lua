-- The openings that the hazards share. Each leaves two logs that the check by leader epoch cannot
-- tell apart. A stop's producer reset takes an offset, but is no record and shows in no log here.
local sim = require "mirrorsim"
local faults = require "mirrorsim.faults"
local story = require "lib.story"

local hazard = {}

local STOP_BUMP = 10

---Stops the mirror so that its cluster takes writes in exactly that leader epoch.
---@param mirror table
---@param epoch integer
function hazard.stop_at(mirror, epoch)
  sim.sleep "1s" -- for a new leader's cut, which begins an epoch too
  mirror.cluster:bump_epoch("orders", 0, epoch - STOP_BUMP)
  sim.sleep "100ms" -- for the leader to hear of it
  mirror:stop()
  sim.expect_equal(mirror.cluster:leader_epoch("orders", 0), epoch, "the epoch after the stop")
end

---The source writes "a30 a30". Its running mirror, having fetched none of that, stops in the same
---epoch and writes "b30". Both logs then end at the same offset.
---@param mirror table
function hazard.collide(mirror)
  local source, destination = mirror.source, mirror.cluster
  local split = faults.partition(source, destination)
  story.write_at(source, "a", 30)
  story.write_at(source, "a", 30)
  hazard.stop_at(mirror, 30)
  story.write_at(destination, "b", 30)
  split:heal()
end

---Expects that a leader with the one log would accept a follower with the other, though they
---differ: the follower's last epoch reaches at least as far in the leader's log.
---@param leader table a cluster or a broker
---@param follower table likewise
function hazard.expect_lookalike(leader, follower)
  local records = story.records(follower)
  local last, is_covered = records[#records], false
  for _, record in ipairs(story.records(leader)) do
    is_covered = is_covered or (record.epoch == last.epoch and record.offset >= last.offset)
    sim.expect(record.offset ~= last.offset or record.value ~= last.value, "the records differ")
  end
  sim.expect(is_covered, ("the epochs hide that %s holds '%s' and %s '%s'"):format(
    leader.name, story.log(leader), follower.name, story.log(follower)))
end

---A topic's config under which any replica may be elected.
hazard.UNCLEAN = { ["unclean.leader.election.enable"] = true }

---Lets a mirror's topic drop records that its source has lost.
---@param cluster table
function hazard.allow_cuts(cluster)
  cluster:alter_topic("orders", { ["mirror.unclean.leader.election.enable"] = true })
end

---@param cluster table
---@param broker table
function hazard.await_leader(cluster, broker)
  sim.await(broker.name .. " to lead", function() return cluster:leader("orders", 0) == broker end)
end

---Of a cluster's two replicas, the leader takes "a0" alone and goes down. The other is elected and
---commits "b30". The function that is returned takes that one down and brings the first back.
---@param cluster table whose topic is UNCLEAN
---@return fun(): table which gives the outage of the replica that holds "b30"
function hazard.fork(cluster)
  local first, second = cluster:leader("orders", 0), cluster:followers("orders", 0)[1]
  local stall = faults.stall_replica(second, "orders", 0)
  story.write_at(cluster, "a", 0, { acks = 1 })
  local absence = faults.crash(first)
  hazard.await_leader(cluster, second)
  stall:heal()
  story.write_at(cluster, "b", 30)
  return function()
    local outage = faults.crash(second)
    absence:heal()
    hazard.await_leader(cluster, first)
    story.expect_log(first, "a0")
    story.expect_log(second, "b30")
    return outage
  end
end

---Takes the one follower down, and waits until the ISR has let it go.
---@param cluster table
---@return table broker, table outage
function hazard.lose_follower(cluster)
  local follower = cluster:followers("orders", 0)[1]
  local outage = faults.crash(follower)
  story.await_isr(cluster, 1)
  return follower, outage
end

return hazard
