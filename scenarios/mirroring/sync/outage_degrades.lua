-- With sync.on.outage=degrade the source goes on without its mirror, and describe shows which
-- offsets are unprotected: from where while the link is down, and up to where once it is back.
local sim = require "mirrorsim"
local faults = require "mirrorsim.faults"
local story = require "lib.story"

local a, b, mirror = story.pair { mirror_config = {
  mode = "sync", ["sync.on.outage"] = "degrade", ["sync.timeout.ms"] = "2s",
  ["fetch.max.bytes"] = 1,
} }
mirror:start()
mirror:await_protected()
story.write(a, "safe", 3)

local function expect_row(expected)
  sim.await("describe to show " .. expected, function()
    local row = mirror:describe()[1]
    local shown = ("%s %s %s"):format(row.syncState, row.unprotectedFrom, row.unprotectedTo)
    return shown:find(expected), shown
  end)
end

local cut = faults.partition(a, b)
story.write(a, "exposed", 100)
local transaction = story.begin(a, "exposed")
transaction:commit { timeout = "3s" }
expect_row "DEGRADED 3 nil"
cut:heal()
expect_row "DEGRADED %d+ 104"
mirror:await_protected()
expect_row "PROTECTED nil nil"
sim.expect_same_log(a, b, "orders")

-- A failover in a degraded spell loses exactly that spell.
faults.partition(a, b)
story.write(a, "lost", 5)
expect_row "DEGRADED 105 nil"
mirror:alter { config = { ["sync.on.outage"] = "refuse" } }
sim.sleep "1s"
expect_row "DEGRADED 105 nil" -- the source has not heard of that
mirror:stop()
sim.expect_equal(sim.measures().lost_by_cause.unmirrored, 5, "records lost")
