-- The offsets of a KIP-848 group are mirrored, but not onto a destination where it has members.
local sim = require "mirrorsim"
local faults = require "mirrorsim.faults"
local group = require "lib.group"

local config = { ["mirror.metadata.refresh.interval.ms"] = 5000 }
local a, b = group.cluster("A", config), group.cluster("B", config)
a:create_topic("orders", { partitions = 1 })
a:produce("orders", 0, { { value = "first" }, { value = "second" } })
local mirror = b:create_mirror("a-to-b", { source = a })
mirror:start { topics = "orders" }
mirror:await_caught_up()

local options = { cluster = b, protocol = "consumer", commit = "never" }
local standby = group.start("billing", options)
group.await_shares(standby, { 1 })
local billing = group.start("billing", { cluster = a, protocol = "consumer", commit = "sync" })
sim.await("a commit on A", function() return a:committed("billing", "orders", 0) == 2 end, "1m")
sim.sleep "15s"
sim.expect_equal(b:committed("billing", "orders", 0), nil, "the offset where it has a member")

standby:stop()
sim.await("a sync", function() return b:committed("billing", "orders", 0) == 2 end, "1m")

sim.phase "Failover"
faults.crash(a)
mirror:stop()
local last = b:produce("orders", 0, { { value = "third" } })
billing:move_to(b)
sim.await("a commit on B", function() return b:committed("billing", "orders", 0) > last end, "1m")
sim.expect_equal(billing:status()[1].processed, 3, "records that it processed on both")
