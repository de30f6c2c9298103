-- Retention empties a partition, and then every broker loses power. One that was away still holds
-- old records and so has an epoch to show, but the emptied logs are longer. No offset is reused.
local sim = require "mirrorsim"
local faults = require "mirrorsim.faults"

local config = { ["log.retention.check.interval.ms"] = "1s" }
local a = sim.cluster("A", { controllers = 1, config = config })
a:create_topic("events", { assignment = { { 1, 2, 3 } }, config = { ["retention.ms"] = "40s" } })
a:produce("events", 0, { { value = "on all replicas" } })
sim.sleep "31s"
local away = faults.power_loss(a:broker(3))
a:produce("events", 0, { { value = "on two" } })
sim.await("retention", function() return a:offsets("events", 0).start == 2 end, "2m")
sim.sleep "5s"

local reason
sim.on("leader_elected", { topic = "events" }, function(event) reason = event.reason end)
local outage = faults.power_loss { a:broker(1), a:broker(2) }
sim.sleep "15s"
away:heal()
sim.sleep "5s"
outage:heal()
sim.await("a leader", function() return a:leader("events", 0) end)
sim.expect(reason == "longest log" or reason == "last known leader", "the logs were compared")
sim.expect_equal(a:produce("events", 0, { { value = "later" } }), 2, "the next offset")
