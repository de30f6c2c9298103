-- A replica holds a value and an open transaction, and goes down. The tombstone and the marker stay
-- on the others for as long as it is away, whatever delete.retention.ms says, and go afterwards.
local sim = require "mirrorsim"
local faults = require "mirrorsim.faults"
local compacted = require "lib.compacted"

local a = sim.cluster("A", { controllers = 1, config = compacted.BROKERS })
a:create_topic("table", { assignment = { { 1, 2, 3 } }, config = compacted.topic() })
a:produce("table", 0, { { key = "deleted", value = "old" }, { key = "kept", value = "1" } })
local transaction = a:transaction("writer")
transaction:produce("table", 0, { { key = "aborted", value = "never" } })

local crash = faults.crash(a:broker(3))
a:produce("table", 0, { { key = "deleted" } })
transaction:abort()
transaction:produce("table", 0, { { key = "kept", value = "2" } })
transaction:commit()
for round = 3, 8 do
  a:produce("table", 0, { { key = "kept", value = tostring(round) } })
  sim.sleep "3s"
end
sim.sleep "5s"
local left = a:read("table", 0)
sim.expect_equal({ #left, left[1].key }, { 2, "deleted" }, "all but the tombstone is compacted")

crash:heal()
compacted.await_only(a, "table", { kept = "8" })
faults.shutdown(a:broker(1), { duration = "20s" })
faults.shutdown(a:broker(2), { duration = "20s" })
sim.await("the returned replica to lead", function() return a:leader("table", 0) == a:broker(3) end)
local offsets = a:offsets("table", 0)
sim.expect_equal(offsets.last_stable, offsets.high_watermark, "no transaction is left open")
local state = compacted.state(a:read("table", 0, { isolation = "read_committed" }))
sim.expect_equal(state, { kept = "8" }, "what the returned replica serves")
