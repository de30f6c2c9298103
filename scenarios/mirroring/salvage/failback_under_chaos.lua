-- An unplanned failover and a failback, with faults throughout. cut-salvaged holds the export
-- against all that was cut. Here each acknowledged value is also looked for as a user would.
local sim = require "mirrorsim"
local faults = require "mirrorsim.faults"
local salvage = require "lib.salvage"
local story = require "lib.story"

local a, b, mirror = story.pair { partitions = 2, topic_config = { ["segment.bytes"] = "1KiB" } }
story.follow(mirror)
local producer = sim.producer {
  cluster = a, topic = "orders", rate = 10, transactional = { duration = "500ms", aborts = 0.3 },
}
local acknowledged = {}
local function write(cluster, count)
  for _ = 1, count do
    local value = "value " .. #acknowledged
    -- A deposed leader that is cut off has not heard of the stop, and still refuses writes.
    sim.await("a leader that takes " .. value, function()
      local is_stored, why =
        pcall(cluster.produce, cluster, "orders", #acknowledged % 2, { { value = value } })
      sim.expect(is_stored or tostring(why):find "POLICY_VIOLATION" ~= nil, tostring(why))
      return is_stored
    end, "10m")
    table.insert(acknowledged, value)
  end
end

local chaos = faults.chaos { targets = { a, b }, aim = true, survivable = true }
write(a, 10)
sim.sleep(sim.random("1s", "4s"))
salvage.strand(mirror, function()
  write(a, 10)
  faults.crash(a, { duration = sim.random("1s", "8s") })
end)
producer:move_to(b)
write(b, 10)
local back = story.mirror(b, a)
back:start()
back:await_state("MIRRORING", "10m")
back:salvaged { records = true }
chaos:heal()
sim.settle()

local found, salvaged_count = {}, 0
for _, row in ipairs(back:salvaged { records = true }) do
  for _, record in ipairs(row.exported) do
    found[record.value] = true
  end
  salvaged_count = salvaged_count + row.records + row.openRecords + row.reopenedRecords
end
for partition = 0, 1 do
  for _, record in ipairs(a:read("orders", partition, { isolation = "read_committed" })) do
    found[record.value] = true
  end
end
for _, value in ipairs(acknowledged) do
  sim.expect(found[value], value .. " is in the log or in the salvage")
end
local lost = sim.measures().lost
sim.expect(lost >= 10 and salvaged_count >= lost,
  ("%d records are salvaged, and %d lost"):format(salvaged_count, lost))
