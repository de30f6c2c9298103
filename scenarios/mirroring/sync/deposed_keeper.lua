-- The mirror's coordinator is deposed with a change of holds still to make, and misses a topic's
-- discovery. When it reaches the source again, it must not take that topic's hold for a leftover.
local sim = require "mirrorsim"
local faults = require "mirrorsim.faults"
local story = require "lib.story"

local a, b, mirror = story.pair {
  brokers = { 1, 3 },
  config = { ["mirror.state.topic.num.partitions"] = 1 },
  mirror_config = { mode = "sync" },
}
story.follow(mirror)
mirror:await_protected()

local deposed = b:leader("__mirror_state", 0)
local others = { b:controller() }
for _, broker in ipairs(b:brokers()) do
  if broker ~= deposed then table.insert(others, broker) end
end
local cut = faults.partition(deposed, a)
mirror:resume()
sim.sleep "1s"
local stale = faults.partition(deposed, others)
a:create_topic "returns"
sim.await("the new topic's hold", function() return #a:holds() == 2 end, "5m")

cut:heal()
sim.sleep "1m"
sim.expect_equal(#a:holds(), 2, "the holds after the deposed broker's round")
stale:heal()
mirror:await_protected()
