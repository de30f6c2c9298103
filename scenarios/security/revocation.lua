-- Rights are taken from running clients, whose connections and fetch sessions stay open, and are
-- given back. In between, the partition's leader crashes.
local sim = require "mirrorsim"
local faults = require "mirrorsim.faults"

local a = sim.cluster "A"
a:create_topic "orders"
a:create_user("writer", "writer-secret")
a:create_user("reader", "reader-secret")
local write = { user = "writer", topic = "orders", operation = "write" }
local read = { user = "reader", topic = "orders", operation = "read" }
a:create_acl(write)
a:create_acl(read)
a:create_acl { user = "reader", topic = "orders", operation = "describe" }
a:create_acl { user = "reader", group = "billing", operation = "read" }

local producer = sim.producer { cluster = a, topic = "orders", user = "writer", rate = 10 }
local group = sim.consumer_group("billing", { cluster = a, topic = "orders", user = "reader" })
local function processed() return group:status()[1].processed end
local function written() return a:offsets("orders", 0).high_watermark end
sim.await("the first records", function() return processed() > 20 end)

local denied = {}
sim.on("access_denied", function(event) denied[event.from .. " " .. event.to] = true end)

sim.phase "The reader loses its right"
sim.expect_equal(a:delete_acls(read), 1, "deleted ACLs")
local readable = a:offsets("orders", 0).log_end
sim.sleep "5s"
sim.expect(denied["User:reader Topic:orders"], "the reader is denied")
sim.expect(written() > readable + 30, "the writer goes on")

sim.phase "The writer loses its right, and the leader crashes"
a:delete_acls(write)
local last = a:offsets("orders", 0).log_end
faults.crash(a:leader("orders", 0), { duration = "3s" })
sim.sleep "20s"
sim.expect(denied["User:writer Topic:orders"], "the writer is denied")
sim.expect(written() <= last, "nothing more is written")
sim.expect(processed() <= readable, "nothing more is read")

sim.phase "Both get them back"
a:create_acl(write)
a:create_acl(read)
sim.await("new records at the reader", function() return processed() > last + 20 end, "3m")
producer:stop()
