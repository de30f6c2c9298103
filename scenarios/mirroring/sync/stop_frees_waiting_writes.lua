-- A stop that reaches the source withdraws the hold, so the write and the commit that waited are
-- acknowledged there and are missing here. An error in their place would save nothing: a write
-- that the outage has already failed is acknowledged too, by its retry.
local sim = require "mirrorsim"
local story = require "lib.story"

local a, b, mirror = story.pair { mirror_config = { mode = "sync", ["sync.timeout.ms"] = "4s" } }
mirror:start()
mirror:await_protected()
story.write(a, "safe", 1)
local transaction = story.begin(a, "torn")
mirror:pause()
mirror:await_state "PAUSED"

local retried = sim.spawn(story.write, a, "retried", 1)
local commit = sim.spawn(function() transaction:commit() end)
sim.await("the write to be stored", function() return story.values(a):find "retried1" end)
sim.sleep "5s" -- for the outage to fail it

mirror:stop()
retried:join()
commit:join()
sim.expect(story.committed_values(a):find "^safe1 torn retried1", "the source has them all")
sim.expect_equal(story.committed_values(b), "safe1", "what the destination has")
