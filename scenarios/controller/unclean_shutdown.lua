-- Every replica shuts down uncleanly, so none is known to be complete. Only the last leader lost
-- power, though, and the controller must find a log that has every record.
local sim = require "mirrorsim"
local faults = require "mirrorsim.faults"

local a = sim.cluster("A", { brokers = 3, controllers = 1 })
a:create_topic("orders", { assignment = { { 1, 2, 3 } } })
for i = 1, 20 do
  a:produce("orders", 0, { { value = "order " .. i } })
end
local unclean_registrations, last = 0, nil
sim.on("broker_registered", { unclean = true }, function()
  unclean_registrations = unclean_registrations + 1
end)
sim.on("leader_elected", { topic = "orders" }, function(event) last = event end)

faults.crash { a:broker(2), a:broker(3) }
sim.await("an ISR of the leader", function() return #a:isr("orders", 0) == 1 end, "20s")
faults.power_loss(a:broker(1))
sim.await("no leader", function() return last and last.leader == -1 end, "20s")
faults.heal()
sim.await("a full ISR", function() return #a:isr("orders", 0) == 3 end, "1m")

sim.expect_equal(unclean_registrations, 3, "registrations after an unclean shutdown")
local reason = last.leader == 1 and "last known leader" or "longest log"
sim.expect_equal({ last.reason, last.unclean }, { reason, true }, "the election")
sim.expect_equal(#a:read("orders", 0), 20, "records")
