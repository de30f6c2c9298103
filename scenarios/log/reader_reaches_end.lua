-- Guards against a reader that never reaches the end of a compacted topic: the last records of a
-- batch are compacted away, and so is every record of the log's final batch. Also a marker that
-- lies in a later segment than its records stays for as long as they do.
local sim = require "mirrorsim"
local compacted = require "lib.compacted"

local a = sim.cluster("A", { config = compacted.BROKERS })
a:create_topic("table", { config = compacted.topic { ["segment.bytes"] = 200 } })
local transaction = a:transaction "writer"
local long = string.rep("v", 150)
transaction:produce("table", 0, { { key = "kept", value = long }, { key = "gone", value = "1" } })
transaction:commit()
transaction:produce("table", 0, { { key = "aborted", value = "1" } })
transaction:abort()
sim.await("the markers", function() return a:offsets("table", 0).last_stable == 5 end)
a:produce("table", 0, { { key = "gone" } }, { idempotent = false })
compacted.await_only(a, "table", { kept = long })
sim.sleep "5s"

-- A read goes on until its position is at the end, and raises an error if it stalls.
for _, isolation in ipairs { "read_uncommitted", "read_committed" } do
  local records = a:read("table", 0, { isolation = isolation })
  sim.expect_equal({ #records, records[1].offset }, { 1, 0 }, "the records under " .. isolation)
end
sim.expect_equal(a:offsets("table", 0).high_watermark, 6, "the end")
sim.consumer_group("cache", { cluster = a, topic = "table", isolation = "read_committed" })
sim.await("the group to reach the end", function() return a:committed("cache", "table", 0) == 6 end)
