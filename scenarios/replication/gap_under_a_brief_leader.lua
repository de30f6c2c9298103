-- Only the leader has two batches, and the first expires. A leader that lacks both is followed by
-- the first again, which has not truncated. The second batch must not be stored twice.
local sim = require "mirrorsim"
local faults = require "mirrorsim.faults"

local a = sim.cluster("A", { controllers = 1, config = { ["replica.lag.time.max.ms"] = "5m" } })
a:create_topic("orders", { assignment = { { 1, 2, 3 } } })
local producer = sim.producer {
  cluster = a, topic = "orders", rate = 1 / 8, request_timeout = "10s",
  delivery_timeout = "10010ms",
}

local function await_records(count)
  sim.await(count .. " records on the first leader", function()
    return #a:read("orders", 0, { replica = 1 }) == count
  end)
end

await_records(1)
sim.sleep "1s"
for id = 1, 3 do
  faults.stall_replica(a:broker(id), "orders", 0)
end
await_records(3)
producer:set_rate(0)
faults.elect(a, "orders", 0, { to = 2 })
sim.sleep "2s"
faults.elect(a, "orders", 0, { to = 1 })
sim.settle()
sim.expect_equal(#a:read("orders", 0), 3, "the records")
