-- A follower that syncs each batch takes no longer for it than the disk does, although it fetches
-- idle partitions from the same leader.
local sim = require "mirrorsim"

local a = sim.cluster("A", { config = { ["replica.fetch.wait.max.ms"] = "2s" } })
a:create_topic("each", { assignment = { { 1, 2, 3 } }, config = { ["flush.messages"] = 1 } })
a:create_topic("idle", { assignment = { { 1, 2, 3 } } })
sim.sleep "5s"
local began = sim.now()
for i = 1, 10 do
  a:produce("each", 0, { { value = "value " .. i } })
end
sim.expect(sim.now() - began < 2, "ten writes to take less than one idle fetch")
