-- Retention by time and by size under faults. Every replica ends up at its leader's start offset,
-- and an idle partition is emptied when its time comes.
local sim = require "mirrorsim"
local faults = require "mirrorsim.faults"

local a = sim.cluster("A", { config = { ["log.retention.check.interval.ms"] = "1s" } })
a:create_topic("timed", { config = { ["retention.ms"] = "8s", ["segment.ms"] = "2s" } })
a:create_topic("sized", { config = { ["retention.bytes"] = "16KiB", ["segment.bytes"] = "4KiB" } })
local reasons = {}
sim.on("log_start_raised", {}, function(event) reasons[event.topic] = event.reason end)
local topics = { "timed", "sized" }
local producer = sim.producer { cluster = a, topic = topics, rate = 40, size = 100 }
sim.consumer_group("billing", { cluster = a, topic = topics })
faults.chaos { duration = "45s", except = "unclean_election" }
sim.sleep "10s"
producer:stop()
sim.settle()
sim.sleep "12s"

sim.expect_equal(reasons, { timed = "retention.ms", sized = "retention.bytes" }, "what deleted")
local timed = a:offsets("timed", 0)
sim.expect(timed.start > 0 and timed.start == timed.log_end, "the idle partition is emptied")
local kept = a:read("sized", 0)
sim.expect(#kept >= 16384 // 180, #kept .. " records are less than retention.bytes")
sim.expect(kept[1].offset > 0, "the oldest records are gone")
for _, broker in ipairs(a:brokers()) do
  sim.expect_equal(#a:read("timed", 0, { replica = broker }), 0, "records left on " .. broker.name)
  sim.expect_equal(a:read("sized", 0, { replica = broker }), kept, "the log of " .. broker.name)
end
sim.expect_equal(a:produce("timed", 0, { { value = "later" } }), timed.log_end, "the next offset")
