-- A topic that is deleted and created again at the source has no hold. Describe claims neither
-- protection nor a refusal, also once the source is out of reach.
local sim = require "mirrorsim"
local faults = require "mirrorsim.faults"
local story = require "lib.story"

local a, b, mirror = story.pair { mirror_config = { mode = "sync" } }
mirror:start()
mirror:await_protected()
a:delete_topic "orders"
a:create_topic("orders", { partitions = 1 })
story.write(a, "unprotected", 1)

local function expect_no_claim(when)
  local row = mirror:describe()[1]
  sim.expect_equal(row.syncState, "PENDING", "SYNC " .. when)
  sim.expect(row.syncMessage:find "no longer has the topic", "the note says why " .. when)
end

sim.await("the mirror to notice", function() return mirror:describe()[1].state == "FAILED" end)
expect_no_claim "at once"
sim.sleep "20s"
expect_no_claim "after sync.timeout.ms"
faults.partition(a, b)
sim.sleep "90s"
expect_no_claim "without a link"
