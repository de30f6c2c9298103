-- A mirror starts on topics that have been compacted and trimmed, and follows while both clusters
-- go on removing records under faults.
local sim = require "mirrorsim"
local faults = require "mirrorsim.faults"
local compacted = require "lib.compacted"

local config = { ["log.cleaner.backoff.ms"] = "1s", ["log.retention.check.interval.ms"] = "1s" }
local a, b = sim.cluster("A", { config = config }), sim.cluster("B", { config = config })
local outlasts_faults = { ["segment.bytes"] = "4KiB", ["delete.retention.ms"] = "5m" }
a:create_topic("table", { config = compacted.topic(outlasts_faults) })
a:create_topic("events", { config = { ["retention.bytes"] = "8KiB", ["segment.bytes"] = "2KiB" } })
local producer = sim.producer { cluster = a, topic = { "table", "events" }, rate = 30, keys = 10 }
sim.sleep "12s"
sim.expect(a:offsets("events", 0).start > 0, "retention has deleted records")
sim.expect(#a:read("table", 0) < a:offsets("table", 0).high_watermark, "the cleaner has run")

local mirror = b:create_mirror("a-to-b", { source = a })
mirror:start()
faults.chaos { duration = "20s", only = { "crash", "partition" } }
producer:stop()
mirror:await_caught_up()
local state = compacted.state(a:read("table", 0))
sim.expect_equal(compacted.state(b:read("table", 0)), state, "the mirror's table")
local last = a:offsets("events", 0).high_watermark
a:delete_records("events", 0, last - 1)
sim.await("the mirror's start", function() return b:offsets("events", 0).start == last - 1 end)
mirror:stop()
compacted.await_only(b, "table", state)
