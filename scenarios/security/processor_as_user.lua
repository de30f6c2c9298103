-- An exactly-once processor runs with the least rights and under a quota. It loses one of those
-- rights for a while, as a broker crashes, and still copies each record once.
local sim = require "mirrorsim"
local faults = require "mirrorsim.faults"

local a = sim.cluster("A", { config = { ["quota.window.num"] = 2 } })
a:create_topic "orders"
a:create_topic "invoices"
a:create_user("billing", "billing-secret")
local rights = {
  { user = "billing", topic = "orders", operation = "read" },
  { user = "billing", topic = "invoices", operation = "write" },
  { user = "billing", group = "billing", operation = "read" },
  { user = "billing", transactional_id = "billing-", prefixed = true, operation = "write" },
}
for _, right in ipairs(rights) do
  a:create_acl(right)
end
a:set_quota("billing", { producer_byte_rate = "4KB/s" })

local denials = 0
sim.on("access_denied", { from = "User:billing" }, function() denials = denials + 1 end)
local producer = sim.producer { cluster = a, topic = "orders", rate = 10, size = 50 }
local processor = sim.processor("billing", {
  cluster = a, from = "orders", to = "invoices", user = "billing", flow = sim.pick { 1, 2 },
})
sim.await("a transaction", function() return processor:transactions().committed > 0 end)
sim.expect_equal(denials, 0, "denials")

local lost = sim.pick(rights)
a:delete_acls(lost)
sim.await("a denial", function() return denials > 0 end)
faults.crash(a:leader("invoices", 0), { duration = "3s" })
sim.sleep "10s"
a:create_acl(lost)
producer:stop()

local orders = #a:read("orders", 0)
local function invoices() return #a:read("invoices", 0, { isolation = "read_committed" }) end
sim.await("every invoice", function()
  sim.sleep "1s"
  return invoices() >= orders
end, "5m")
sim.settle()
sim.expect_equal(invoices(), orders, "invoices")
