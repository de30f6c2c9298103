-- The topics of a KIP-848 group appear, grow, and are replaced, while a broker is down.
local sim = require "mirrorsim"
local faults = require "mirrorsim.faults"
local group = require "lib.group"

local a = group.cluster "A"
a:create_topic("orders", { partitions = 2 })
local billing = group.start("billing", {
  cluster = a,
  topic = { "orders", "refunds" },
  protocol = "consumer",
  assignor = sim.pick { "uniform", "range" },
  members = 2,
})
group.await_shares(billing, { 1, 1 })

a:create_topic("refunds", { partitions = 2 })
group.await_shares(billing, { 2, 2 })

a:add_partitions("orders", 4)
faults.crash(a:coordinator "billing", { duration = "15s" })
group.await_shares(billing, { 3, 3 })
a:produce("orders", 3, { { value = "in a new partition" } })
a:produce("refunds", 0, { { value = "old" }, { value = "old" } })
sim.await("three records", function() return group.total(billing, "processed") == 3 end, "1m")
sim.sleep "20s"

local revoked = group.record("consumer_released", { topic = "refunds", reason = "revoked" })
a:delete_topic "refunds"
a:create_topic("refunds", { partitions = 2 })
a:produce("refunds", 0, { { value = "new" } })
sim.await("the new record", function() return group.total(billing, "processed") == 4 end, "1m")
sim.await("the deleted topic's partitions to be revoked", function() return #revoked == 2 end, "1m")
group.await_shares(billing, { 3, 3 })
