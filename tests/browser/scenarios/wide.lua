-- More partitions, and more changes of them, than a report keeps. It would drop orders-5098, were
-- that not named by the failure.
local sim = require "mirrorsim"
local faults = require "mirrorsim.faults"

local a = sim.cluster("A", { brokers = 2, controllers = 1 })
a:create_topic("orders", { partitions = 5100, replicas = 2 })
a:produce("orders", 5098, { { value = "kept" } })
for turn = 1, 4 do
  faults.shutdown(a:broker(turn % 2 + 1), { duration = "1s" })
  sim.sleep "5s"
end
sim.expect(false, "A orders-5098: offset 0 is the one to see")
