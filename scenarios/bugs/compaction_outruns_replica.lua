-- A replica is away with an open transaction for longer than delete.retention.ms. The abort marker
-- must wait for it, or the producer's next commit would decide that transaction there.
local sim = require "mirrorsim"
local faults = require "mirrorsim.faults"
local story = require "lib.story"

local a = story.cluster({ 1, 2, 3 }, story.COMPACTED, story.CLEANING)
local away = a:broker(3)
local transaction = a:transaction("shop", { flow = 1 })
transaction:produce("orders", 0, { { key = "aborted", value = "aborted" } })
local outage = faults.crash(away)
transaction:abort()
story.await_markers(a)
story.outlast_markers(a)
transaction:produce("orders", 0, { { key = "committed", value = "committed" } })
transaction:commit()
sim.expect(not story.values(a):find "aborted", "the leader to have cleaned the aborted record away")

outage:heal()
faults.elect(a, "orders", 0, { to = away })
story.read_committed(a)
sim.settle()
local values = story.values(a, { isolation = "read_committed" })
sim.expect(values:find "committed" and not values:find "aborted", "only the commit, in " .. values)
