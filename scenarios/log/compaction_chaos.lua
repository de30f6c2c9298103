-- Keys are written, deleted and written in transactions while brokers fail, and some lose power in
-- the middle of a pass. In the end each replica holds each key's last committed value, and no more.
local sim = require "mirrorsim"
local faults = require "mirrorsim.faults"
local compacted = require "lib.compacted"

local config = { ["log.cleaner.dedupe.buffer.size"] = sim.pick { 600, 1 << 20 } }
for key, value in pairs(compacted.BROKERS) do
  config[key] = value
end
local a = sim.cluster("A", { config = config })
a:create_topic("table", { config = compacted.topic() })
sim.consumer_group("cache", { cluster = a, topic = "table", isolation = "read_committed" })
local passes = 0
sim.on("log_cleaned", { topic = "table" }, function() passes = passes + 1 end)
local chaos = sim.spawn(function()
  faults.chaos { duration = "60s", only = { "crash", "partition", "isolate" } }
end)

local serial = 0
local function some_records()
  local records = {}
  for i = 1, sim.random(1, 4) do
    serial = serial + 1
    local value = sim.random(1, 4) > 1 and "v" .. serial or nil
    records[i] = { key = "k" .. sim.random(1, 12), value = value }
  end
  return records
end

local written = {}
for _ = 1, 50 do
  local records, kind = some_records(), sim.pick { "plain", "plain", "commit", "abort" }
  if kind == "plain" then
    a:produce("table", 0, records, { compression = sim.pick { "none", "snappy", "lz4" } })
  else
    local transaction = a:transaction("writer", { timeout = "10m" })
    transaction:produce("table", 0, records)
    transaction[kind](transaction)
  end
  if kind ~= "abort" then
    table.move(records, 1, #records, #written + 1, written)
  end
  sim.sleep(sim.random("0s", "1s"))
end
chaos:join()
sim.settle()

local victim = sim.pick(a:followers("table", 0))
sim.on("log_cleaned", { topic = "table", node = a:leader("table", 0) }, function()
  sim.sleep(sim.random("500ms", "520ms"))
  faults.power_loss(victim, { duration = "1s" })
  return false
end)
table.insert(written, { key = "k1", value = string.rep("last", 20) })
a:produce("table", 0, { written[#written] })
local state = compacted.state(written)
compacted.await_only(a, "table", state)
sim.expect_equal(compacted.state(a:read("table", 0, { isolation = "read_committed" })), state)
sim.expect(passes > 6, "the cleaners ran")
