-- Every connection has to log in, and to renew its login often, while faults keep breaking them.
local sim = require "mirrorsim"
local faults = require "mirrorsim.faults"
local secured = require "lib.secured"

local logins = secured.count "authenticated"
local a = secured.cluster("A", sim.pick(secured.MECHANISMS), {
  controllers = sim.pick { 0, 3 },
  config = { ["connections.max.reauth.ms"] = "8s" },
})
a:create_topic("orders", { partitions = 2 })
sim.producer { cluster = a, topic = "orders", rate = 10 }
sim.consumer_group("billing", { cluster = a, topic = "orders", members = 2 })
faults.chaos { duration = "30s", targets = a }
sim.settle()

local transaction = a:transaction "after-the-faults"
transaction:produce("orders", 0, { { value = "its marker needs a login too" } })
transaction:commit()
sim.await("the marker", function()
  local offsets = a:offsets("orders", 0)
  return offsets.last_stable == offsets.log_end
end, "30s")
sim.expect(logins.PLAINTEXT > 10 and logins.CONTROLLER > 10, "both listeners saw many logins")
sim.expect(sim.measures().acked > 0, "records were acknowledged")
