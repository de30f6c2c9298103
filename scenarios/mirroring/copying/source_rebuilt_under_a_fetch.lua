-- The middle of a chain drops its compacted log while an answer from it, with a gap, is on its way.
-- The end of the chain appends that answer, and then finds that its source has lost it.
local sim = require "mirrorsim"
local keyed = require "lib.keyed"
local story = require "lib.story"

local a, b, first =
  story.pair { brokers = { 1, 1 }, config = keyed.BROKERS, topic_config = keyed.topic "1h" }
local c = story.cluster("C", { brokers = 1 })
keyed.put(a, "a=1")
story.follow(first):stop()
for _, record in ipairs(keyed.parse "a=2 b=1 b=2") do
  b:produce("orders", 0, { record }, { idempotent = false }) -- or an empty batch would stay
end
sim.sleep "3s"
keyed.put(b, "c=1")
keyed.await_records(b, "a=2 b=2 c=1")
first:start()
story.await_final_failure(first, "afresh")

sim.link(b, c, { latency = "500ms" })
local second = story.mirror(b, c)
local joints = story.record("mirror_joint", { cluster = c })
second:start()
sim.await("the fetching to begin", function() return #joints == 2 end)
sim.sleep "2520ms" -- its connection is made, and its request answered
first:recover()
sim.expect_equal(#story.records(c:broker(1)), 0, "the records on C before the answer arrives")
story.await_failure(second, "The source")
sim.expect_equal(keyed.state(c).b, "2", "the value after the gap")
