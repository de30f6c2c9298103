-- The middle of a chain loses its mirror and its topic while one kind of call is held, and gets
-- both back under the same names. The late answers must harm nothing.
local sim = require "mirrorsim"
local faults = require "mirrorsim.faults"
local story = require "lib.story"
local sync = require "lib.sync"

local a, b, mirror = sync.pair()
local c = story.cluster("C", { brokers = 1 })
local onward = story.mirror(b, c)
local known_source = { ["source.cluster.id"] = b:mirrors()[1].sourceClusterId }
sync.grant(a, "alice")

for round, api in ipairs {
  "Fetch", "ListOffsets", "OffsetForLeaderEpoch", "Metadata", "DescribeConfigs", "DescribeAcls",
  "ListGroups", "OffsetFetch", "FindMirrorLoops",
} do
  sim.phase(api .. " is held")
  story.write(a, api, 1)
  a:commit("billing", "orders", 0, round)
  story.follow(mirror)
  local slow = faults.hold_message { api = api, from = b, to = a }
  mirror:pause()
  mirror:resume()
  local start = sim.spawn(pcall, onward.start, onward)
  sim.sleep(sim.random("100ms", "3s"))
  mirror:stop()
  start:join()
  onward:stop()
  mirror:delete()
  b:delete_topic "orders"
  sim.sleep(sim.pick { "1ms", "3s" })
  mirror = story.mirror(a, b, known_source)
  slow:heal()
  sim.sleep "3s"
  sim.expect_equal(b:topics(), {}, "the topics of a mirror that was not started")
end
story.follow(mirror)
sim.expect_same_log(a, b, "orders")
sync.await_offset(b, "billing", 9)
