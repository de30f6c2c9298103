-- Takes real applications through the loss of a region. Each reads "orders" in a group of its own
-- name, writes "invoices", and writes a receipt for every order that it has finished.
--
--   mirrorsim serve failover_drill.lua
--   python3 billing.py 127.0.0.1:19092 billing
local sim = require "mirrorsim"
local faults = require "mirrorsim.faults"

local config = {
  ["group.initial.rebalance.delay.ms"] = 0,
  ["mirror.metadata.refresh.interval.ms"] = "1s",
}
local a = sim.cluster("A", { config = config })
local b = sim.cluster("B", { config = config })
sim.link(a, b, { latency = "20ms" })

local applications = {}
for name in sim.param("applications", "billing"):gmatch "[^,]+" do
  table.insert(applications, sim.application(name, { receipts = "receipts" }))
end

a:create_topic("orders", { partitions = 1 })
a:create_topic("invoices", { partitions = 3 })
a:create_topic "receipts"
b:create_topic "receipts"
local mirror = b:create_mirror("a-to-b", { source = a })
mirror:start { topics = "orders,invoices" }
local shop = sim.producer { cluster = a, topic = "orders", rate = 200 }

--- Waits until every application has processed so many more orders.
local function await_work(count)
  local since = sim.now()
  for _, application in ipairs(applications) do
    sim.await(application.name .. " to process orders", function()
      return application:measures({ since = since }).processed >= count
    end)
  end
end

--- Waits, but not for ever, until what it has committed is not what it has processed.
local function await_worst_moment(application)
  local deadline = sim.now() + 30
  repeat
    sim.sleep "10ms"
    local committed = a:committed(application.name, "orders", 0) or 0
    local measures = application:measures()
    local finished = measures.processed - measures.reprocessed
  until math.abs(committed - finished) >= 10 or sim.now() > deadline
end

sim.phase "Normal operation"
for _, application in ipairs(applications) do
  application:await_connection()
end
await_work(100)

sim.phase "The mirror falls behind on invoices"
mirror:pause { topics = "invoices" }
await_work(20)

sim.phase "Region A is lost"
for _, application in ipairs(applications) do
  await_worst_moment(application)
  faults.partition(application, a)
end
for _, application in ipairs(applications) do
  sim.await("the offsets of " .. application.name .. " to be mirrored", function()
    return b:committed(application.name, "orders", 0) == a:committed(application.name, "orders", 0)
  end)
end
faults.power_loss(a)
sim.sleep "5s"

sim.phase "Failover"
mirror:stop()
sim.switch_to(b)
shop:move_to(b)
await_work(100)
sim.sleep "6s" -- the last five seconds are not checked for skips
