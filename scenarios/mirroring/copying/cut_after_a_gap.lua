-- The end of a chain has copied a gap, and its followers only after the source has dropped what
-- made that gap. It is then cut just after the gap, ends before it, and copies the record afresh.
local sim = require "mirrorsim"
local faults = require "mirrorsim.faults"
local keyed = require "lib.keyed"
local story = require "lib.story"

local a, b, forward = keyed.pair "1h"
local c = story.cluster("C", { config = { ["log.cleaner.backoff.ms"] = "1h" } })
keyed.put(a, "x=1")
story.follow(forward)
local chained = story.follow(story.mirror(b, c))
chained:pause()
keyed.put(a, "k=1")
forward:await_caught_up()
forward:stop()
keyed.put(b, "k=2")
sim.sleep "3s"
keyed.put(b, "y=1")
keyed.await_records(b, "x=1 k=2 y=1")

local stalls = {}
for i, follower in ipairs(c:followers("orders", 0)) do
  stalls[i] = faults.stall_replica(follower, "orders", 0)
end
chained:resume()
sim.await("the gap", function() return #story.records(c:leader("orders", 0)) == 3 end)
chained:pause()
forward:start()
story.await_final_failure(forward, "afresh")
forward:recover()
keyed.put(a, "z=1 z=2 z=3 w=1")
forward:await_caught_up()
for _, stall in ipairs(stalls) do
  stall:heal()
end
keyed.await_records(c, "x=1 k=2 y=1")

local cuts = story.record("log_cut", { cluster = c, offset = 1 })
chained:resume()
story.await_final_failure(chained, "replaced offsets 2 to")
chained:recover()
chained:await_caught_up()
sim.expect(#cuts > 0, "the log has ended before the gap")
sim.expect_equal(keyed.state(c), keyed.state(a), "the table")
