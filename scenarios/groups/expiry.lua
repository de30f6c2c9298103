-- Offsets expire once their group has been empty for the retention time, or no longer subscribes to
-- their topic. A change of coordinator neither hastens that nor brings them back.
local sim = require "mirrorsim"
local faults = require "mirrorsim.faults"
local group = require "lib.group"

local a = group.cluster("A", {
  ["offsets.retention.minutes"] = 1,
  ["offsets.retention.check.interval.ms"] = 5000,
})
a:create_topic("orders", { partitions = 1 })
a:create_topic("refunds", { partitions = 1 })
a:produce("orders", 0, { { value = "order" } })

local active = {}
for _, protocol in ipairs { "eager", "consumer" } do
  a:commit(protocol, "refunds", 0, 0)
  a:commit(protocol, "orders", 0, 1)
  active[protocol] = group.start(protocol, { cluster = a, protocol = protocol, commit = "never" })
end
a:commit("simple", "orders", 0, 1)
faults.crash(a:coordinator "simple", { duration = "15s" })
sim.sleep "45s"
sim.expect_equal(a:committed("simple", "orders", 0), 1, "an offset within its time")

sim.sleep "25s"
sim.expect_equal(a:groups().simple, nil, "a group that only had offsets")
for protocol, consumers in pairs(active) do
  sim.expect_equal(a:committed(protocol, "refunds", 0), nil, "a topic that it does not read")
  sim.expect_equal(a:committed(protocol, "orders", 0), 1, "a topic that it reads")
  consumers:stop()
end

-- As in Kafka, a classic group's time starts when it empties, and the other's at each commit.
faults.crash(a:coordinator "eager", { duration = "15s" })
sim.sleep "45s"
sim.expect_equal(a:committed("eager", "orders", 0), 1, "a classic group that emptied lately")
sim.expect_equal(a:committed("consumer", "orders", 0), nil, "a consumer group's old commit")
sim.sleep "25s"
faults.crash(a:brokers(), { duration = "1s" })
sim.sleep "25s"
sim.expect_equal(a:committed("eager", "orders", 0), nil, "its offset in the end")
sim.expect_equal(next(a:groups()), nil, "a group that is left")
