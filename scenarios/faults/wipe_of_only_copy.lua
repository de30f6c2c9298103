-- A wipe takes even what was durable, and the checkers excuse that loss.
local sim = require "mirrorsim"
local faults = require "mirrorsim.faults"
local loaded = require "lib.loaded"

local a = loaded.cluster { brokers = 1, controllers = 1 }
a:create_topic("old", { partitions = 1 })
a:produce("old", 0, { { value = "one" }, { value = "two" } })
sim.sleep "40s"
sim.expect_equal(#a:read("old", 0), 2, "records before the wipe")
faults.wipe(a:leader("old", 0), { duration = "1s" })
sim.sleep "30s"
sim.expect_equal(#a:read("old", 0), 0, "records after it")
sim.settle()
sim.expect(sim.measures().lost > 0, "the loss is measured")
