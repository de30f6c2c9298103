-- Hole 18. The group has committed past what the mirror has copied when its offsets are synced and
-- the source is lost. It must read all that is then written at those offsets. With the bug
-- synced-offset-not-clamped, it skips them.
local sim = require "mirrorsim"
local faults = require "mirrorsim.faults"
local story = require "lib.story"

local a, b, mirror = story.pair {
  partitions = 2, config = { ["mirror.metadata.refresh.interval.ms"] = "10s" },
}
a:commit("billing", "orders", 0, 0)
local syncs = story.record("mirror_offsets_synced", {})
mirror:start()
sim.await("a sync", function() return syncs[1] end)

-- Stall a partition that the syncing broker does not lead, so that the sync goes on.
local partition = b:leader("orders", 0) == syncs[1].node and 1 or 0
local function write(cluster, count)
  for i = 1, count do
    cluster:produce("orders", partition, { { value = cluster.name .. i } })
  end
end
local function committed(cluster) return cluster:committed("billing", "orders", partition) end
write(a, 5)
mirror:await_caught_up()
faults.partition(a:leader("orders", partition), b:leader("orders", partition))
write(a, 5)
local billing = sim.consumer_group("billing", { cluster = a, topic = "orders" })
sim.await("a commit at the source", function() return committed(a) == 10 end)
sim.await("its copy", function() return (committed(b) or 0) >= 5 end)
sim.expect_equal(b:offsets("orders", partition).log_end, 5, "what the mirror has copied")

faults.power_loss(a)
mirror:stop()
write(b, 10)
billing:move_to(b)
sim.await("the group to finish", function() return committed(b) == 16 end)
sim.expect_equal(sim.measures().skipped, 0, "records skipped")
