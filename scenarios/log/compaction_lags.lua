-- When a topic is compacted: not before min.compaction.lag.ms, not below the dirty ratio, but by
-- max.compaction.lag.ms even if it is idle. With compact,delete even last values expire.
local sim = require "mirrorsim"
local compacted = require "lib.compacted"

local a = sim.cluster("A", {
  config = { ["log.cleaner.backoff.ms"] = "500ms", ["log.retention.check.interval.ms"] = "1s" },
})
local configs = {
  young = compacted.topic { ["min.compaction.lag.ms"] = "20s" },
  overdue = { ["cleanup.policy"] = "compact", ["max.compaction.lag.ms"] = "20s" },
  expiring = compacted.topic { ["cleanup.policy"] = "compact,delete", ["retention.ms"] = "20s" },
  clean = compacted.topic { ["min.cleanable.dirty.ratio"] = 0.5 },
}
for topic, config in pairs(configs) do
  a:create_topic(topic, { config = config })
end
local function counts()
  local found = {}
  for topic in pairs(configs) do
    found[topic] = #a:read(topic, 0)
  end
  return found
end

a:produce("clean", 0, { { key = "large", value = string.rep("v", 500) } })
sim.sleep "5s"
for topic in pairs(configs) do
  a:produce(topic, 0, { { key = "k", value = "1" }, { key = "k", value = "2" } })
end
local _, refusal = pcall(a.produce, a, "young", 0, { { value = "no key" } })
sim.expect(tostring(refusal):find "INVALID_RECORD", "a record without a key is refused")
sim.sleep "15s"
sim.expect_equal(counts(), { young = 2, overdue = 2, expiring = 1, clean = 3 }, "after 15 s")
sim.sleep "10s"
sim.expect_equal(counts(), { young = 1, overdue = 1, expiring = 0, clean = 3 }, "after 25 s")
a:produce("clean", 0, { { key = "large", value = string.rep("w", 700) } })
sim.sleep "5s"
sim.expect_equal(counts().clean, 2, "the records once half of the log is dirty")
