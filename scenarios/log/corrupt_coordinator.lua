-- A follower's copy of a group's offsets has rotted by the time it comes to lead. Nobody fetches
-- that batch, but the coordinator must load it. The broker steps down and copies it again.
local sim = require "mirrorsim"
local faults = require "mirrorsim.faults"

local OFFSETS = "__consumer_offsets"

local a = sim.cluster("A", { controllers = 1, config = { ["offsets.topic.num.partitions"] = 1 } })
a:create_topic("orders")
a:produce("orders", 0, { { value = "one" } })
a:commit("billing", "orders", 0, 1)
local reporter
sim.on("log_damaged", { topic = OFFSETS }, function(event) reporter = event.node end)

local heir = a:isr(OFFSETS, 0)[2]
faults.corrupt(heir, OFFSETS, 0)
faults.shutdown(a:leader(OFFSETS, 0), { duration = "1s" })
sim.await("the damage to be found", function() return reporter == heir end)
sim.expect_equal(a:committed("billing", "orders", 0), 1, "the group's offset")
