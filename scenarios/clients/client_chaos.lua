-- Clients crash and are cut off along with the brokers. Nothing acknowledged is lost or skipped.
local sim = require "mirrorsim"
local faults = require "mirrorsim.faults"

local a = sim.cluster("A", { brokers = 3 })
local topics = { "orders", "refunds" }
a:create_topic("orders", { partitions = 4 })
a:create_topic("refunds", { partitions = 1 })
local keyed = sim.producer { cluster = a, topic = topics, rate = 40, keys = 50, linger = "20ms" }
local sticky = sim.producer { cluster = a, topic = "orders", rate = 20, size = 1000 }
local billing = sim.consumer_group("billing", {
  cluster = a,
  topic = topics,
  members = 3,
  commit = sim.pick { "auto", "sync", "1s" },
  processing_time = sim.pick { 0, "300us", "5ms" },
})

local restarts = sim.spawn(function()
  for _ = 1, 6 do
    sim.sleep(sim.random(10, 20))
    faults.crash(sim.pick { keyed, sticky, sim.pick(billing:members()) }, { duration = "2s" })
  end
end)
faults.chaos {
  duration = "2m",
  targets = { a, keyed, sticky, billing },
  only = { "crash", "partition", "isolate" },
}
restarts:join()
sim.settle()

local measures = sim.measures()
sim.expect(measures.acked > 0, "records were written")
sim.expect_equal(measures.lost, 0, "acknowledged records lost")
sim.expect_equal(measures.skipped, 0, "records skipped")
