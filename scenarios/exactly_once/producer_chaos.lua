-- Transactions stay atomic under every kind of fault, those that lawfully lose records included.
local sim = require "mirrorsim"
local faults = require "mirrorsim.faults"
local story = require "lib.story"

local a = story.shop("A", 2, { ["replica.lag.time.max.ms"] = "10s" })
local producers = {}
for flow = 1, 2 do
  producers[flow] = sim.producer {
    cluster = a,
    topic = { "orders", "invoices" },
    rate = 8,
    keys = 20,
    transactional = {
      flow = flow,
      duration = sim.pick { "200ms", "2s" },
      timeout = sim.pick { "5s", "60s" },
      aborts = 0.2,
    },
  }
end
sim.consumer_group("audit", { cluster = a, topic = "orders", isolation = "read_committed" })
faults.chaos { duration = "60s", targets = { a, producers }, intensity = 2 }
for _, producer in ipairs(producers) do
  story.await_next(producer, "committed")
  story.await_next(producer, "aborted")
end
