-- Two groups process out of order and crash. The one that commits its highest finished offset never
-- processes the records that were still in work below it. The one that commits the finished prefix
-- repeats some, and skips none.
local sim = require "mirrorsim"
local faults = require "mirrorsim.faults"
local group = require "lib.group"

local COUNT = 200

local a = group.cluster "A"
a:create_topic("orders", { partitions = 1 })
local records = {}
for i = 1, COUNT do
  records[i] = { value = "order " .. i }
end
a:produce("orders", 0, records)

local groups = {}
for _, policy in ipairs { "prefix", "highest" } do
  groups[policy] = group.start(policy, {
    cluster = a,
    workers = 20,
    processing_time = "1s",
    commit = "sync",
    commit_offset = policy,
  })
end
sim.expect_violation "failover-no-skip"
for _, consumers in pairs(groups) do
  sim.spawn(function()
    sim.await("progress", function() return consumers:status()[1].processed >= 60 end, "1m")
    faults.crash(consumers, { duration = "1s" })
  end)
end
for policy in pairs(groups) do
  sim.await("the end", function() return a:committed(policy, "orders", 0) == COUNT end, "2m")
end
sim.sleep "3s"

local prefix, highest = sim.measures { group = "prefix" }, sim.measures { group = "highest" }
sim.note(("committing the highest offset skipped %d records"):format(highest.skipped))
sim.expect(highest.skipped > 0, "committing the highest offset skips records")
sim.expect_equal(
  groups.highest:status()[1].processed - highest.reprocessed,
  COUNT - highest.skipped,
  "the records that it did process"
)
sim.expect_equal(prefix.skipped, 0, "records that committing the prefix skips")
sim.expect(prefix.reprocessed > 0, "it repeats some instead")
