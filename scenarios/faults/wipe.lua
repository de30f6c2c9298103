-- A leader comes back with an empty disk, and copies everything again.
local sim = require "mirrorsim"
local faults = require "mirrorsim.faults"
local loaded = require "lib.loaded"

local a = loaded.cluster { brokers = 3, controllers = 3 }
local victim, epoch = a:leader("orders", 0), a:leader_epoch("orders", 0)
local wipe = faults.wipe(victim, { duration = sim.pick { "100ms", "15s" } })
sim.expect(wipe:hits() > 0, "files are erased")
sim.await("another leader", function() return a:leader_epoch("orders", 0) > epoch end)
loaded.await_isr(a, 3)
faults.elect(a, "orders", 0, { to = victim })
loaded.expect_no_loss()
