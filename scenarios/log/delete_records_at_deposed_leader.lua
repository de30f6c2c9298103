-- A deposed leader that has not heard of it refuses to delete what only its successor has.
local sim = require "mirrorsim"
local faults = require "mirrorsim.faults"

local a = sim.cluster("A", { controllers = 1 })
a:create_topic("orders", { assignment = { { 1, 2, 3 } } })
a:produce("orders", 0, { { value = "first" } })
faults.partition(a:broker(1), { a:controllers()[1], a:broker(2), a:broker(3) })
sim.await("another leader", function() return a:leader("orders", 0) == a:broker(2) end)
local shop = sim.producer { cluster = a, topic = "orders", rate = 10, request_timeout = "1s" }
sim.await("a commit in the new epoch", function() return sim.measures().acked > 5 end)
shop:stop()
sim.expect_equal(a:delete_records("orders", 0, 5), 5, "the start offset")
