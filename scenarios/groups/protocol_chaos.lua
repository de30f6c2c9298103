-- Members of any protocol, or of two in one group, come and go among random faults. The checkers
-- see to it that a partition has one owner and that no record is skipped.
local sim = require "mirrorsim"
local faults = require "mirrorsim.faults"
local group = require "lib.group"

local a = group.cluster "A"
local topics = { "orders", "refunds" }
a:create_topic("orders", { partitions = 5 })
a:create_topic("refunds", { partitions = 2 })
sim.producer { cluster = a, topic = topics, rate = 10, keys = 50, linger = "300ms" }

local classic = sim.pick { "eager", "cooperative" }
local mixes = { { classic, classic }, { "consumer", "consumer" }, { classic, "consumer" } }
local workers = sim.pick { false, 5 } or nil
local halves = {}
for i, protocol in ipairs(sim.pick(mixes)) do
  halves[i] = group.start("billing", {
    cluster = a,
    topic = topics,
    protocol = protocol,
    members = 2,
    static = sim.pick { false, true },
    commit = sim.pick { "sync", "2s" },
    workers = workers,
    processing_time = sim.pick { 0, "40ms" },
    rebalance_timeout = sim.pick { "8s", "30s" },
  })
end
sim.await("every partition to be held", function()
  return group.total(halves[1], "partitions") + group.total(halves[2], "partitions") == 7
end, "1m")
local taken = group.record("consumer_assigned", { group = "billing" })

local restarts = sim.spawn(function()
  for _ = 1, 4 do
    sim.sleep(sim.random(5, 15))
    local half = sim.pick(halves)
    if sim.pick { true, false } then
      faults.crash(sim.pick(half:members()), { duration = sim.random(1, 15) })
    else
      half:stop()
      sim.sleep(sim.random(0, 5))
      half:move_to(a)
    end
  end
end)
faults.chaos { duration = "80s", targets = { a, halves[1], halves[2] } }
restarts:join()
sim.settle()

sim.expect(#taken > 0, "partitions changed hands")
sim.expect_equal(sim.measures().skipped, 0, "records skipped")
