-- The source compacts nothing that its sync mirror lacks. A write that is still waiting could
-- otherwise be confirmed while the mirror has neither it nor the value that replaced it.
local sim = require "mirrorsim"
local faults = require "mirrorsim.faults"
local story = require "lib.story"

local a, b, mirror = story.pair {
  config = { ["log.cleaner.backoff.ms"] = 200 },
  topic_config = {
    ["cleanup.policy"] = "compact", ["segment.ms"] = 500, ["min.cleanable.dirty.ratio"] = 0,
  },
  mirror_config = { mode = "sync" },
}
mirror:start()
mirror:await_protected()
local cut = faults.partition(a, b)
for _, value in ipairs { "old", "new" } do
  a:produce("orders", 0, { { key = "k", value = value } }, { acks = 1 })
end
sim.sleep "10s"
sim.expect_equal(story.values(a), "old new", "the source's log while the link is down")
cut:heal()
sim.await("compaction", function() return story.values(a) == "new" end)
