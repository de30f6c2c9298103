-- After a clean shutdown a broker is trusted: it registers without waiting for its old session,
-- stays eligible, and leads again with every record, even through a power loss while it was down.
local sim = require "mirrorsim"
local faults = require "mirrorsim.faults"

local a = sim.cluster("A", { brokers = 3 })
a:create_topic("orders", { partitions = 3 })
local shop = sim.producer { cluster = a, topic = "orders", rate = 50 }
sim.sleep "5s"
shop:stop()
local registrations, from_elr = 0, 0
sim.on("broker_registered", { unclean = false }, function() registrations = registrations + 1 end)
sim.on("leader_elected", { reason = "elr" }, function() from_elr = from_elr + 1 end)
sim.on("leader_elected", { unclean = true }, function() sim.expect(false, "clean elections") end)

a:create_topic("solo", { assignment = { { 2 } } })
a:produce("solo", 0, { { value = "kept" } })
faults.shutdown(a)
faults.power_loss(a)
faults.restart(a)
sim.await("all three, well within a session", function() return registrations >= 3 end, "8s")

sim.expect_equal(#a:read("solo", 0), 1, "records of the topic with one replica")
sim.expect(from_elr > 0, "its replica was elected from the ELR")
sim.settle()
sim.expect_equal(sim.measures().lost, 0, "records lost")
