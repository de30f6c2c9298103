-- Consumers cross what compaction has removed, in order and with workers, and one whose position
-- was deleted while it was down goes on from the start of the log.
local sim = require "mirrorsim"
local faults = require "mirrorsim.faults"
local group = require "lib.group"

local a = group.cluster("A", { ["log.cleaner.backoff.ms"] = 1000 })
a:create_topic("orders", { partitions = 1 })
a:create_topic("prices", {
  partitions = 1,
  config = {
    ["cleanup.policy"] = "compact",
    ["segment.ms"] = 1000,
    ["min.cleanable.dirty.ratio"] = 0.01,
  },
})

sim.phase "Compaction"
for round = 1, 8 do
  local records = {}
  for i = 1, 6 do
    records[i] = { key = i % 2 == 1 and ("%d.%d"):format(round, i) or "hot", value = "price" }
  end
  a:produce("prices", 0, records)
  sim.sleep "1500ms"
end
sim.await("the cleaner", function()
  sim.sleep "1s"
  return #a:read("prices", 0) <= 8 * 3 + 4
end, "2m")
local left = #a:read("prices", 0)
for name, workers in pairs { ordered = false, unordered = 4 } do
  local options = { cluster = a, topic = "prices", processing_time = "20ms", commit = "sync" }
  options.workers = workers or nil
  local consumers = group.start(name, options)
  sim.await("the end", function() return a:committed(name, "prices", 0) == 8 * 6 end, "1m")
  sim.expect_equal(consumers:status()[1].processed, left, "records processed by " .. name)
end

sim.phase "Deletion"
local three = { { value = "order" }, { value = "order" }, { value = "order" } }
a:produce("orders", 0, three)
local options = { cluster = a, protocol = sim.pick(group.PROTOCOLS), commit = "sync" }
local billing = group.start("billing", options)
sim.await("a commit", function() return a:committed("billing", "orders", 0) == 3 end, "1m")
local crash = faults.crash(billing)
a:produce("orders", 0, three)
a:delete_records("orders", 0, 5)
crash:heal()
sim.await("a reset", function() return a:committed("billing", "orders", 0) == 6 end, "1m")
sim.expect_equal(billing:status()[1].out_of_range, 1, "times that it was out of range")
sim.expect_equal(billing:status()[1].processed, 4, "records processed")
