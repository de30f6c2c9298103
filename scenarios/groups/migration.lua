-- A running classic group takes in KIP-848 members and becomes a consumer group. When they leave,
-- it becomes a classic one again. Its coordinator crashes while it is mixed.
local sim = require "mirrorsim"
local faults = require "mirrorsim.faults"
local group = require "lib.group"

local a = group.cluster "A"
a:create_topic("orders", { partitions = 6 })
local shop = sim.producer { cluster = a, topic = "orders", rate = 20, keys = 50, linger = "200ms" }

---@param type string
local function await_stable_as(type)
  sim.await("a stable " .. type .. " group", function()
    local summary = a:groups().billing
    return summary and summary.type == type and summary.state == "Stable"
  end, "2m")
end

local protocol = sim.pick { "eager", "cooperative" }
local old = group.start("billing", { cluster = a, protocol = protocol, members = 2 })
group.await_shares(old, { 3, 3 })
await_stable_as "classic"
sim.sleep "3s"

sim.phase "A new member joins"
local new = group.start("billing", { cluster = a, protocol = "consumer" })
group.await_shares(new, { 2 })
group.await_shares(old, { 2, 2 })
await_stable_as "consumer"

sim.phase "The coordinator crashes"
local released = group.record("consumer_released", { group = "billing" })
faults.crash(a:coordinator "billing", { duration = "15s" })
sim.sleep "30s"
await_stable_as "consumer"
sim.expect_equal(#released, 0, "partitions given up for the crash")

sim.phase "The new member leaves"
new:stop()
group.await_shares(old, { 3, 3 })
await_stable_as "classic"
shop:stop()
sim.settle()
sim.expect_equal(sim.measures().reprocessed, 0, "records repeated")
sim.expect_equal(sim.measures().skipped, 0, "records skipped")
