-- An outage outlasts the delivery timeout. The producer gives up on its oldest records, which
-- leaves a gap in its sequence, and goes on in order under another epoch.
local sim = require "mirrorsim"
local faults = require "mirrorsim.faults"

local RATE = 10

local a = sim.cluster("A", { brokers = 3 })
a:create_topic("orders", { partitions = 2 })
local started = sim.now()
local shop = sim.producer { cluster = a, topic = "orders", rate = RATE, keys = 10 }
sim.sleep "3s"

sim.phase "The producer is cut off"
if sim.pick { false, true } then
  faults.partition(shop, a, { duration = "150s" })
else
  faults.partition(a, shop, { duration = "150s", one_way = true })
end
sim.sleep "170s"

sim.phase "It has recovered"
local recovered = sim.now()
sim.sleep "5s"
shop:stop()
local made = (sim.now() - started) * RATE
sim.expect(sim.measures().acked < made - 25 * RATE, "the oldest records of the outage failed")
sim.expect(sim.measures().acked > 20 * RATE, "records that were still young were delivered")
sim.expect(sim.measures({ since = recovered }).acked >= 4 * RATE, "it writes at its rate again")
sim.expect_equal(sim.measures().lost, 0, "acknowledged records lost")
