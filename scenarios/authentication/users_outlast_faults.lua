-- SCRAM users live in the metadata: they reach a broker that catches up by snapshot, and outlast a
-- power loss, while a deleted one stays deleted.
local sim = require "mirrorsim"
local faults = require "mirrorsim.faults"
local secured = require "lib.secured"

local a = secured.cluster("A", "SCRAM-SHA-256", {
  brokers = 4,
  config = { ["metadata.log.max.record.bytes.between.snapshots"] = 1000 },
})
local late = a:broker(4)
a:create_topic("orders", { assignment = { { late } } })
a:create_user("bob", "bob-secret")

sim.phase "A broker misses the changes"
faults.crash(late)
a:create_user("alice", "alice-secret")
a:delete_user "bob"
for i = 1, 10 do
  a:create_topic("filler-" .. i, { partitions = 4, replicas = 2 })
end

sim.phase "All lose power"
local snapshots = 0
faults.power_loss(a)
sim.on("snapshot_loaded", { node = late }, function() snapshots = snapshots + 1 end)
faults.heal()
a:as("alice"):produce("orders", 0, { { value = "from alice" } })
sim.expect(snapshots > 0, "the broker that was behind loaded a snapshot")

local bob = a:as "bob"
local is_served, why = pcall(bob.produce, bob, "orders", 0, { { value = "from bob" } })
sim.expect(not is_served and tostring(why):find "SASL_AUTHENTICATION_FAILED", tostring(why))
sim.expect_equal(#a:read("orders", 0), 1, "records in the log")
