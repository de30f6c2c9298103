-- Workers finish and commit the records of a revoked partition, so its next owner repeats none. Of
-- a lost partition they drop what they have, and commit nothing.
local sim = require "mirrorsim"
local faults = require "mirrorsim.faults"
local group = require "lib.group"

local a = group.cluster "A"
a:create_topic("orders", { partitions = 2 })
sim.producer { cluster = a, topic = "orders", rate = 10, keys = 50, linger = "200ms" }

group.for_each_protocol(function(protocol)
  ---@return ConsumerGroup
  local function start()
    local options = { cluster = a, protocol = protocol, workers = 20, processing_time = "1s" }
    return group.start(protocol, options)
  end
  local revoked = group.record("consumer_released", { group = protocol, reason = "revoked" })
  local lost = group.record("consumer_released", { group = protocol, reason = "lost" })
  local first = start()
  sim.await("busy workers", function() return first:status()[1].overtook > 10 end, "1m")

  local second = start()
  group.await_shares(second, { 1 })
  sim.sleep "6s"
  sim.expect(#revoked > 0 and #lost == 0, "a partition was revoked under " .. protocol)
  sim.expect_equal(sim.measures({ group = protocol }).reprocessed, 0, "repeats after a revocation")

  sim.sleep(sim.random(1, 3))
  local cut = faults.isolate(first)
  group.await_shares(second, { 2 })
  sim.sleep "8s"
  local committed = { a:committed(protocol, "orders", 0), a:committed(protocol, "orders", 1) }
  cut:heal()
  sim.await("it to learn of its loss", function() return #lost == 1 end, "1m")
  sim.expect_equal(first:status()[1].queued, 0, "records that it still works on")
  sim.sleep "1s"
  for partition = 0, 1 do
    local offset = a:committed(protocol, "orders", partition)
    sim.expect(offset >= committed[partition + 1], "its old position is never committed")
  end
  sim.expect(sim.measures({ group = protocol }).reprocessed > 0, "its last records are repeated")
end)
