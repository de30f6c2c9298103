-- Static members restart one by one, the leader too, and get their partitions back without a
-- rebalance. One that stays away is put out when its session ends.
local sim = require "mirrorsim"
local faults = require "mirrorsim.faults"
local group = require "lib.group"

local a = group.cluster "A"
a:create_topic("orders", { partitions = 4 })
sim.producer { cluster = a, topic = "orders", rate = 10, keys = 50, linger = "200ms" }

group.for_each_protocol(function(protocol)
  local options = { cluster = a, protocol = protocol, members = 2, static = true }
  local consumers = group.start(protocol, options)
  group.await_shares(consumers, { 2, 2 })
  sim.sleep "3s"
  local generation = consumers:status()[1].generation
  local replacement = { group = protocol, reason = "a static member was replaced" }
  local replaced = group.record("group_member_fenced", replacement)

  if protocol == "consumer" then
    -- Only a member that has said goodbye can be replaced before its session ends.
    consumers:stop()
    consumers:move_to(a)
    group.await_shares(consumers, { 2, 2 })
  else
    local released = group.record("consumer_released", { group = protocol })
    for _, member in ipairs(consumers:members()) do
      faults.crash(member, { duration = "2s" })
      sim.sleep "1s"
      group.await_shares(consumers, { 2, 2 })
    end
    sim.expect_equal(#released, 0, "partitions given up under " .. protocol)
  end
  sim.sleep "3s"
  sim.expect_equal(#replaced, 2, "members replaced under " .. protocol)
  for _, member in ipairs(consumers:status()) do
    sim.expect_equal(member.generation, generation, "the generation under " .. protocol)
  end

  local crash = faults.crash(consumers:members()[1])
  sim.sleep "8s"
  sim.expect_equal(consumers:status()[2].partitions, 2, "its partitions wait for it")
  group.await_shares(consumers, { 0, 4 })
  crash:heal()
  group.await_shares(consumers, { 2, 2 })
end)
