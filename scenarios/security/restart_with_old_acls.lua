-- A broker is down while a denial is made, and comes back cut off from the controllers. Its own
-- copy of the metadata says that it leads and that all is allowed, so it must not serve from that.
local sim = require "mirrorsim"
local faults = require "mirrorsim.faults"

local a = sim.cluster("A", {
  brokers = 2,
  controllers = 1,
  config = {
    ["authorizer.class.name"] = "org.apache.kafka.metadata.authorizer.StandardAuthorizer",
    ["allow.everyone.if.no.acl.found"] = true,
    ["metadata.log.max.record.bytes.between.snapshots"] = 100,
  },
})
a:create_topic("orders", { assignment = { { 1 } } })
a:create_user("bob", "bob-secret")
sim.producer { cluster = a, topic = "orders", user = "bob", rate = 20 }
sim.await("bob's records", function() return a:offsets("orders", 0).high_watermark > 10 end)

sim.phase "The broker misses a denial"
local broker, snapshots, denials = a:broker(1), 0, 0
faults.crash(broker)
local written = #a:read("orders", 0, { replica = broker })
a:create_acl { user = "*", topic = "orders", operation = "all" }
a:create_acl { user = "bob", topic = "orders", operation = "write", permission = "deny" }

sim.phase "It restarts, and cannot catch up"
sim.on("snapshot_loaded", { node = broker }, function() snapshots = snapshots + 1 end)
sim.on("access_denied", { node = broker }, function() denials = denials + 1 end)
local cut = faults.partition(broker, a:controllers())
faults.restart(broker)
sim.sleep "15s"
sim.expect(broker:is_up() and snapshots == 1, "the broker runs, on its old snapshot")

sim.phase "It catches up"
cut:heal()
sim.await("its first denial", function() return denials > 0 end)
sim.expect_equal(#a:read("orders", 0), written, "records")
