-- A restart of the mirror replaces the destination's only record with one of the same offset and
-- epoch. A group is synced to the start of that log, and must not be taken for a reader of the old.
local sim = require "mirrorsim"

local a, b = sim.cluster("A", { brokers = 1 }), sim.cluster("B", { brokers = 1 })
a:create_topic("orders")
for i = 1, 5 do
  a:produce("orders", 0, { { value = "order " .. i } })
end
a:commit("billing", "orders", 0, 0)
local mirror = b:create_mirror("a-to-b", { source = a })
mirror:start { topics = "orders" }
mirror:await_caught_up()
mirror:stop()

b:delete_records("orders", 0, 5)
a:bump_epoch("orders", 0, b:leader_epoch("orders", 0))
a:produce("orders", 0, { { value = "order 6" } })
a:delete_records("orders", 0, 5)
mirror:start { topics = "orders" }
mirror:await_caught_up()
mirror:stop()
sim.expect_equal(b:committed("billing", "orders", 0), 5, "the group's offset")
