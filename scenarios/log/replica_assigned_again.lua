-- A replica is taken off a partition while it is down, so a tombstone that it lacks goes without
-- it. It is assigned again and returns with its old log, which must not bring the key back.
local sim = require "mirrorsim"
local faults = require "mirrorsim.faults"
local compacted = require "lib.compacted"

local a = sim.cluster("A", { controllers = 1, config = compacted.BROKERS })
a:create_topic("table", { assignment = { { 1, 2, 3 } }, config = compacted.topic() })
a:produce("table", 0, { { key = "deleted", value = "old" }, { key = "kept", value = "1" } })
local down = faults.crash(a:broker(3))
a:reassign("table", 0, { 1, 2 })
a:produce("table", 0, { { key = "deleted" } })
sim.await("the tombstone to go", function()
  sim.sleep "1s"
  return #a:read("table", 0) == 1
end)

local restarted = false
sim.on("log_truncated", { topic = "table" }, function() restarted = true end)
sim.spawn(function() a:reassign("table", 0, { 1, 2, 3 }) end)
sim.sleep "2s"
down:heal()
compacted.await_only(a, "table", { kept = "1" })
sim.expect(restarted, "the old log was dropped")
