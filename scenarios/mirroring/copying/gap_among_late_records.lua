-- Records that were made long before they were stored, as after a producer's retries, say nothing
-- of a gap's age: what lies behind a young record is young too.
local sim = require "mirrorsim"
local faults = require "mirrorsim.faults"
local keyed = require "lib.keyed"
local story = require "lib.story"

local a, b, mirror =
  story.pair { brokers = { 1, 1 }, config = keyed.BROKERS, topic_config = keyed.topic "30s" }
sim.sleep "40s"
keyed.put(a, "young=1")
story.follow(mirror)
sim.sleep "40s"
keyed.put(a, "younger=1")
mirror:await_caught_up()
mirror:pause()

local late = sim.producer { cluster = a, topic = "orders", rate = 20, keys = 30 }
faults.clock_jump(late, "-60s")
sim.sleep "3s"
late:stop()
sim.sleep "2s"
keyed.put(a, "later=1")
sim.await("a gap", function()
  return #a:read("orders", 0) < a:offsets("orders", 0).log_end - 10
end)

mirror:resume()
mirror:await_caught_up()
sim.expect_equal(keyed.state(b), keyed.state(a))
