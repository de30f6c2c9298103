-- A perturbation that is set by name is taken until it is turned off, and clients outlast them all.
local sim = require "mirrorsim"

local a = sim.cluster "A"
a:create_topic("orders", { partitions = 2 })
local ok, message = pcall(sim.perturb, "produce.no-such-site")
sim.expect(not ok and tostring(message):find "there is no site" ~= nil, tostring(message))

sim.perturb "produce.not-enough-replicas"
ok, message = pcall(a.produce, a, "orders", 0, { { value = "refused" } }, { timeout = "3s" })
sim.expect(not ok and tostring(message):find "NOT_ENOUGH_REPLICAS" ~= nil, tostring(message))
sim.perturb(false)
sim.expect_equal(a:produce("orders", 0, { { value = "taken" } }), 0, "the first offset")

sim.perturb()
sim.producer { cluster = a, topic = "orders", rate = 20, transactional = true }
sim.consumer_group("readers", { cluster = a, topic = "orders", members = 2 })
sim.sleep "20s"
sim.settle()
sim.expect(sim.measures().acked > 1, "the producer's records are acknowledged")
sim.expect_equal(sim.measures().lost, 0, "acknowledged records lost")
