-- The only broker left to lead shuts down cleanly, and its log is damaged while it is down. It must
-- not be taken for whole when it returns, or the replica that still has everything would follow it.
local sim = require "mirrorsim"
local faults = require "mirrorsim.faults"

local a = sim.cluster("A", { controllers = 1 })
a:create_topic("orders", { assignment = { { 1, 2 } } })
a:produce("orders", 0, { { value = "acknowledged" } })
local stops = 0
sim.on("fatal", {}, function(event)
  sim.expect(event.reason:find "damaged while the broker was down", event.reason)
  stops = stops + 1
end)
local second = faults.shutdown(a:broker(2))
sim.sleep "5s"
local first = faults.shutdown(a:broker(1))
sim.sleep "5s"
faults.corrupt(a:broker(1), "orders", 0)
first:heal()
sim.sleep "20s"
sim.expect_equal(stops, 1, "how often the damaged broker stopped")
second:heal()
sim.expect_equal(#a:read("orders", 0), 1, "the records")
