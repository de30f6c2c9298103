-- The coordinator of a stable group is lost. Another loads the group, which goes on as it was.
local sim = require "mirrorsim"
local faults = require "mirrorsim.faults"

local a = sim.cluster("A", { brokers = 3 })
a:create_topic("orders", { partitions = 3 })
local shop = sim.producer { cluster = a, topic = "orders", rate = 30, keys = 100, linger = "100ms" }
local billing = sim.consumer_group("billing", { cluster = a, topic = "orders", members = 3 })

local rebalances = 0
sim.on("group_state", { to = "PreparingRebalance" }, function() rebalances = rebalances + 1 end)
sim.await("a first commit", function() return a:committed("billing", "orders", 0) end, "1m")
local rebalances_before = rebalances

sim.phase "The coordinator is lost"
local first = a:coordinator "billing"
sim.pick { faults.crash, faults.power_loss, faults.shutdown }(first)
sim.sleep "70s"
sim.expect(a:coordinator "billing" ~= first, "another broker coordinates the group")

shop:stop()
for partition = 0, 2 do
  local log_end = a:offsets("orders", partition).high_watermark
  sim.await("everything to be committed", function()
    return a:committed("billing", "orders", partition) == log_end
  end, "1m")
end
sim.expect_equal(rebalances, rebalances_before, "rebalances")
sim.expect_equal(sim.measures().reprocessed, 0, "records processed twice")
for _, member in ipairs(billing:status()) do
  sim.expect_equal(member.partitions, 1, "a member's partitions")
end
