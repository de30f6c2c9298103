-- Mirrors a partition whose leader epoch is well above the destination's first.
local sim = require "mirrorsim"
local faults = require "mirrorsim.faults"

local a = sim.cluster("A", { brokers = 3 })
local b = sim.cluster("B", { brokers = 1 })
a:create_topic("orders", { partitions = 1, replicas = 3 })
sim.producer { cluster = a, topic = "orders", rate = 5 }
while a:leader_epoch("orders", 0) < 5 do
  local leader = a:leader("orders", 0)
  if leader then
    faults.crash(leader, { duration = "12s" })
  end
  sim.sleep "15s"
end
local mirror = b:create_mirror("a-to-b", { source = a })
mirror:start { topics = "orders" }
mirror:await_caught_up "1m"
