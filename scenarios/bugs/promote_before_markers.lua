-- A transaction is open when its topic is fenced, and commits a little later. The promotion must
-- wait for the marker, since a stop aborts what it finds open.
local sim = require "mirrorsim"

local a, b = sim.cluster("A", { brokers = 1 }), sim.cluster("B", { brokers = 1 })
a:create_topic("orders", { partitions = 1 })
local mirror = b:create_mirror("a-to-b", { source = a })
mirror:start()
local transaction = a:transaction "shop"
transaction:produce("orders", 0, { { value = "paid" } })

local promotion = sim.spawn(mirror.promote, mirror)
sim.await("the fence", function() return #a:holds() == 1 end)
sim.sleep "5s"
transaction:commit()
promotion:join()
sim.settle()
sim.expect_equal(#b:read("orders", 0, { isolation = "read_committed" }), 1, "committed records")
