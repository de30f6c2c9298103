-- An unplanned failover and a failback, amid crashes and partitions. Each record that the old
-- source had committed is then in its log or in the salvage export, and the failback's dry run gave
-- the export's counts beforehand.
local sim = require "mirrorsim"
local faults = require "mirrorsim.faults"
local forecast = require "lib.forecast"
local story = require "lib.story"

local PARTITIONS = 3
local a, b, forward = story.pair { partitions = PARTITIONS }

local function amid_chaos(call)
  local chaos = faults.chaos { targets = { a, b }, only = { "crash", "partition" } }
  sim.sleep(sim.random(0, 8))
  local result = call()
  chaos:heal()
  return result
end

---Adds the values that a read_committed consumer gets.
local function add_values(values, cluster)
  for partition = 0, PARTITIONS - 1 do
    for _, record in ipairs(cluster:read("orders", partition, { isolation = "read_committed" })) do
      values[record.value] = true
    end
  end
  return values
end

sim.phase "Normal operation"
local shop = sim.producer { cluster = a, topic = "orders", rate = 20 }
local till = sim.producer {
  cluster = a, topic = "orders", rate = 20,
  transactional = { duration = "1s", aborts = 0.3, timeout = "20s" },
}
story.follow(forward)
amid_chaos(function() sim.sleep "10s" end)
forward:await_caught_up "5m"

sim.phase "A is cut off, and then lost"
local split = faults.partition(a, b)
local acked_before = sim.measures().acked
sim.await("unmirrored records", function() return sim.measures().acked > acked_before + 60 end)
local disaster = faults.crash(a)
for _, row in ipairs(forward:stop { dry_run = true }.partitions) do
  sim.expect_equal(row.lostOffsets, nil, "the loss, while the source cannot be asked")
end
forward:stop()
shop:move_to(b)
till:move_to(b)
sim.sleep "5s"

sim.phase "Failback"
split:heal()
disaster:heal()
sim.settle() -- until A has ended its transactions, its logs still change
local committed = add_values({}, a)
local back = story.mirror(b, a)
local foreseen = amid_chaos(function() return forecast.await_known(back, "start", "cutRecords") end)
amid_chaos(function()
  back:start()
  sim.sleep "5s"
end)
back:await_caught_up "5m"
sim.settle()

local kept, rows, cut_count = add_values({}, a), {}, 0
for _, row in ipairs(back:salvaged { records = true }) do
  sim.expect(not rows[row.partition], "one cut for each partition")
  rows[row.partition] = row
  for _, record in ipairs(row.exported) do
    kept[record.value] = true
  end
end
for _, partition in ipairs(foreseen.partitions) do
  local row = rows[partition.partition] or {}
  sim.expect_equal(
    { row.records or 0, row.abortedRecords or 0, row.openRecords or 0, row.reopenedRecords or 0 },
    { partition.cutRecords, partition.cutAbortedRecords, partition.cutOpenRecords,
      partition.reopenedRecords },
    "the salvaged records of partition " .. partition.partition)
  cut_count = cut_count + partition.cutRecords
end
sim.expect(cut_count > 0, "the failback has cut records")
for value in pairs(committed) do
  sim.expect(kept[value], "each committed record is in the log or in the export")
end
