-- A member crashes and comes back. The others take over its partitions, and give them back.
local sim = require "mirrorsim"
local faults = require "mirrorsim.faults"

local PARTITIONS = 7

local a = sim.cluster("A", { brokers = 3 })
a:create_topic("orders", { partitions = PARTITIONS })
local shop = sim.producer { cluster = a, topic = "orders", rate = 50, keys = 100, linger = "100ms" }
local billing = sim.consumer_group("billing", { cluster = a, topic = "orders", members = 3 })

---@param member_count integer
local function await_shared_by(member_count)
  sim.await(member_count .. " members to share the partitions in one generation", function()
    local holders, partitions, generation = 0, 0, nil
    for _, member in ipairs(billing:status()) do
      generation = generation or (member.generation > 0 and member.generation or nil)
      if member.generation == generation and member.partitions > 0 then
        holders, partitions = holders + 1, partitions + member.partitions
      end
    end
    return holders == member_count and partitions == PARTITIONS
  end, "2m")
end

local expired = false
sim.on("group_state", { reason = "a member's session timed out" }, function() expired = true end)

await_shared_by(3)
sim.sleep(sim.random(6, 9))

sim.phase "A member crashes"
local victim = sim.pick(billing:members())
faults.crash(victim)
await_shared_by(2)
sim.expect(expired, "the member's session timed out")
sim.sleep "5s"
local reprocessed = sim.measures().reprocessed
sim.expect(reprocessed > 0, "what it had not committed is processed again")
sim.expect(reprocessed <= 50 * 6, "that is no more than one commit interval's records")

sim.phase "It comes back"
faults.restart(victim)
await_shared_by(3)
sim.sleep "5s"
shop:stop()
sim.settle()
sim.expect_equal(sim.measures().reprocessed, reprocessed, "an orderly rebalance repeats nothing")
sim.expect_equal(sim.measures().skipped, 0, "records skipped")
