-- A member joins while its coordinator is about to crash. An eager group gives up every partition;
-- the other two protocols move only those that the newcomer gets.
local sim = require "mirrorsim"
local faults = require "mirrorsim.faults"
local group = require "lib.group"

local a = group.cluster "A"
a:create_topic("orders", { partitions = 6 })
local shop = sim.producer { cluster = a, topic = "orders", rate = 20, keys = 50, linger = "200ms" }

local joined = 0
sim.spawn(function()
  sim.await("the newcomers", function() return joined == #group.PROTOCOLS end, "2m")
  sim.sleep(sim.random(0, 1500) / 1000)
  faults.crash(a:coordinator "consumer", { duration = "15s" })
end)

group.for_each_protocol(function(protocol)
  local first = group.start(protocol, { cluster = a, protocol = protocol, members = 2 })
  group.await_shares(first, { 3, 3 })
  sim.sleep "3s"
  local revoked = group.record("consumer_released", { group = protocol, reason = "revoked" })
  local lost = group.record("consumer_released", { group = protocol, reason = "lost" })
  local newcomer = group.start(protocol, { cluster = a, protocol = protocol })
  joined = joined + 1
  group.await_shares(newcomer, { 2 })
  group.await_shares(first, { 2, 2 })
  -- A classic generation that was not stored yet dies with its coordinator.
  if protocol == "eager" then
    sim.expect(#revoked + #lost >= 6, "an eager group gives up all")
  elseif protocol == "consumer" or #lost == 0 then
    sim.expect_equal(#revoked + #lost, 2, "partitions given up under " .. protocol)
  end
end)

shop:stop()
sim.settle()
sim.expect_equal(sim.measures().skipped, 0, "records skipped")
sim.expect_equal(sim.measures({ group = "consumer" }).reprocessed, 0, "records repeated")
