-- Each partition, an added one too, has a replica in each rack, so losing a rack loses nothing and
-- stops nothing.
local sim = require "mirrorsim"
local faults = require "mirrorsim.faults"

local a = sim.cluster("A", { brokers = 6, controllers = 3, racks = 3 })
a:create_topic("orders", { partitions = 4 })
a:add_partitions("orders", 7)
local rack = sim.random(1, 3)
local lost_leaders = 0
for partition = 0, 6 do
  local racks = {}
  for _, broker in ipairs(a:replicas("orders", partition)) do
    racks[a:broker_config(broker)["broker.rack"]] = true
  end
  sim.expect_equal(racks, { ["rack-1"] = true, ["rack-2"] = true, ["rack-3"] = true }, "its racks")
  lost_leaders = lost_leaders + (a:leader("orders", partition).id % 3 == rack % 3 and 1 or 0)
end
sim.expect(lost_leaders > 0, "the rack has leaders")

sim.producer { cluster = a, topic = "orders", rate = 50 }
sim.sleep "3s"
faults.power_loss { a:broker(rack), a:broker(rack + 3), a:controller() }
for partition = 0, 6 do
  a:produce("orders", partition, { { value = "without the rack" } })
  sim.expect_equal(#a:isr("orders", partition), 2, "the ISR")
end
sim.settle()
sim.expect_equal(sim.measures().lost, 0, "records lost")
