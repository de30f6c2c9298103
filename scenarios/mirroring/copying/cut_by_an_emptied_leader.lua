-- The leader has followed its source's start to its own end, and its followers have not heard. Its
-- cut can name no epoch to keep. They must end where it does, and not back at their own start, or
-- the one that leads next gives out offsets again that groups have passed.
local sim = require "mirrorsim"
local faults = require "mirrorsim.faults"
local story = require "lib.story"

local a, b, mirror = story.pair()
story.write(a, "a", 3)
story.follow(mirror)
story.expect_replicas(b, story.log(a))
local leader, stalls = b:leader("orders", 0), {}
for i, follower in ipairs(b:followers("orders", 0)) do
  stalls[i] = faults.stall_replica(follower, "orders", 0)
end
a:delete_records("orders", 0)
sim.await("the leader to delete as much", function() return b:offsets("orders", 0).start == 3 end)

local cuts = story.record("log_cut", { cluster = b })
local stop = sim.spawn(function() mirror:stop() end)
sim.await("the cut on every replica", function() return #cuts >= 3 end)
local outage = faults.crash(leader)
for _, stall in ipairs(stalls) do
  stall:heal()
end
stop:join()
outage:heal()
sim.expect(b:produce("orders", 0, { { value = "b" } }) > 3, "the first write follows the old end")
