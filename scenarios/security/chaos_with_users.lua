-- Under random faults, users with the least rights lose nothing, and one without gets nothing in.
local sim = require "mirrorsim"
local faults = require "mirrorsim.faults"

local a = sim.cluster("A", {
  config = { ["metadata.log.max.record.bytes.between.snapshots"] = 1000 },
})
a:create_topic("orders", { partitions = 2 })
a:create_topic "vault"
a:create_user("shop", "shop-secret")
a:create_acl { user = "shop", topic = "orders", operation = { "read", "write" } }
a:create_acl { user = "shop", group = "billing", operation = "read" }
a:create_acl { user = "shop", topic = "vault", operation = "describe" }
a:set_quota("shop", { producer_byte_rate = "2KB/s", request_percentage = 1 })

local denied = {}
sim.on("access_denied", function(event) denied[event.from .. " " .. event.to] = true end)
sim.producer { cluster = a, topic = "orders", user = "shop", rate = 10 }
sim.producer { cluster = a, topic = "vault", user = "shop", rate = 2 }
local group = sim.consumer_group("billing", { cluster = a, topic = "orders", user = "shop" })
sim.await("the first records", function() return group:status()[1].processed > 0 end)

faults.chaos { duration = sim.param("duration", "40s"), targets = a }
sim.settle()
sim.expect_equal(denied, { ["User:shop Topic:vault"] = true }, "who was denied what")
sim.expect_equal(#a:read("vault", 0), 0, "records in the vault")
sim.expect(sim.measures { topic = "orders" }.acked > 50, "the shop's records are acknowledged")
