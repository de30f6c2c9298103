-- While its link is down or it is paused, a sync mirror's source refuses acks=all on that topic,
-- and on no other. A second sync mirror that is healthy does not make up for it.
local sim = require "mirrorsim"
local faults = require "mirrorsim.faults"
local story = require "lib.story"

local SYNC = { mode = "sync", ["sync.timeout.ms"] = "2s" }
local a, b, mirror = story.pair { mirror_config = SYNC }
local other = story.mirror(a, story.cluster("C", { brokers = 1 }), SYNC)
a:create_topic "logs"
story.write(a, "before", 1)
for _, each in ipairs { mirror, other } do
  each:start { topics = "orders" }
  each:await_protected()
end

local function write(value, options) a:produce("orders", 0, { { value = value } }, options) end

local function expect_outage()
  story.expect_refusal("NOT_ENOUGH_REPLICAS", function() write("waited", { timeout = "4s" }) end)
  local end_offset = a:offsets("orders", 0).log_end
  story.expect_refusal("NOT_ENOUGH_REPLICAS", function() write("refused", { timeout = "1s" }) end)
  sim.expect_equal(a:offsets("orders", 0).log_end, end_offset, "the log's end after a refusal")
  local row = mirror:describe()[1]
  sim.expect_equal({ row.syncState, row.unprotectedFrom }, { "REFUSING" }, "what describe shows")
end

local cut = faults.partition(a, b)
expect_outage()
write("weak", { acks = 1 })
local elsewhere = a:transaction "elsewhere"
elsewhere:produce("logs", 0, { { value = "unaffected" } })
elsewhere:commit { timeout = "3s" }
cut:heal()
write "healed"
sim.expect(story.values(b):find "healed$", "it is mirrored by the time of its answer")

mirror:pause()
expect_outage()
mirror:resume()
write "resumed"
mirror:await_protected()
sim.expect_same_log(a, b, "orders")
