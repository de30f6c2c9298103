-- A follower is heard but hears nothing from its leader, and so leaves the ISR.
local sim = require "mirrorsim"
local faults = require "mirrorsim.faults"
local loaded = require "lib.loaded"

local a = loaded.cluster { brokers = 3, controllers = 1 }
local leader, follower = a:leader("orders", 0), a:followers("orders", 0)[1]
local partition = faults.partition(leader, follower, { one_way = true })
loaded.await_isr(a, 2)
sim.expect(partition:hits() > 0, "deliveries stall")
partition:heal()
loaded.await_isr(a, 3)
loaded.expect_no_loss()
