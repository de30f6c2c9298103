-- A new replica copies no faster than the throttle on either side allows, also across a change of
-- leader, while the replicas in the ISR are not held back. Lifting the throttle ends the move.
local sim = require "mirrorsim"
local faults = require "mirrorsim.faults"

local side = sim.pick { "leader", "follower" }
local a = sim.cluster("A", { brokers = 4, config = { ["replica.fetch.max.bytes"] = "10KiB" } })
a:create_topic("orders", { assignment = { { 1, 2, 3 } } })
local value = ("x"):rep(10000)
for _ = 1, 60 do
  a:produce("orders", 0, { { value = value } })
end
local rate_key = side .. ".replication.throttled.rate"
local listed = side == "leader" and "0:1,0:2,0:3" or "0:4"
a:alter_config { [rate_key] = 20000 }
a:alter_topic("orders", { [side .. ".replication.throttled.replicas"] = listed })

local began = sim.now()
a:reassign("orders", 0, { 2, 3, 4 }, { wait = false })
sim.sleep "5s"
faults.shutdown(a:broker(1))
sim.sleep "5s"
local before = sim.now()
a:produce("orders", 0, { { value = "prompt" } })
sim.expect(sim.now() - before < 0.3, "acks=all does not wait for the throttle")

local copied = #a:read("orders", 0, { replica = a:broker(4) })
local allowed = 2 * (sim.now() - began)
sim.expect(copied > allowed / 2 and copied < allowed + 8, ("it copied %d records"):format(copied))
a:alter_config({}, { delete = rate_key })
sim.await("the move to end", function() return #a:reassignments() == 0 end, "3s")
sim.expect_equal(#a:read("orders", 0, { replica = a:broker(4) }), 61, "the new replica's records")
