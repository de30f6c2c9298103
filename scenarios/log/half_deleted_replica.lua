-- A broker loses power just after it has deleted a replica, and is given it again while it is down.
-- A folder that comes back without its oldest segments must not pass for a trimmed log.
local sim = require "mirrorsim"
local faults = require "mirrorsim.faults"

local RECORDS, ROUNDS = 6, 25
local a = sim.cluster("A", { brokers = 2, controllers = 1 })
local config = { ["segment.bytes"] = 256, ["min.insync.replicas"] = 1 }
a:create_topic("orders", { assignment = { { 1, 2 } }, config = config })
for _ = 1, RECORDS do
  a:produce("orders", 0, { { value = ("x"):rep(200) } })
end

-- Few power losses undo the folder's renaming and keep a part of its emptying.
for _ = 1, ROUNDS do
  a:reassign("orders", 0, { 1 })
  sim.sleep "100ms"
  local outage = faults.torn_write(a:broker(2))
  a:reassign("orders", 0, { 1, 2 }, { wait = false })
  outage:heal()
  sim.await("the move to end", function() return #a:reassignments() == 0 end)
  sim.expect_equal(#a:read("orders", 0, { replica = 2 }), RECORDS, "the replica's records")
  sim.sleep "1s"
end
