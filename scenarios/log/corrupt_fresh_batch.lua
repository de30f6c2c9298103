-- A bit flips in a batch a moment after its append. It reaches no consumer even so.
local sim = require "mirrorsim"
local faults = require "mirrorsim.faults"

local a = sim.cluster("A", { controllers = 1 })
a:create_topic("orders")
a:produce("orders", 0, { { value = "fresh" } })
faults.corrupt(a:leader("orders", 0), "orders", 0)
sim.expect_equal(a:read("orders", 0)[1].value, "fresh", "what a consumer gets")
