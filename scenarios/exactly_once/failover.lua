-- The mirror has copied one half of a committed transaction when its source dies. The failover
-- tears it, which is measured, and the transactional clients go on at the destination.
local sim = require "mirrorsim"
local faults = require "mirrorsim.faults"
local story = require "lib.story"

local flow = sim.pick { 1, 2 }
local a = story.shop("A", 2)
local b = sim.cluster("B", { config = { ["mirror.metadata.refresh.interval.ms"] = "2s" } })
a:create_topic("transfers", { assignment = { { 1 }, { 2 } } })
local producer = sim.producer {
  cluster = a,
  topic = "orders",
  rate = 10,
  keys = 20,
  transactional = { flow = flow, duration = "500ms", aborts = 0.2 },
}
local processor = sim.processor("billing", {
  cluster = a,
  from = "orders",
  to = "invoices",
  protocol = story.any_protocol(),
  flow = flow,
  duration = "500ms",
})
local mirror = b:create_mirror("a-to-b", { source = a })
mirror:start { topics = "orders,invoices,transfers" }
story.await_next(processor, "committed")

local transfer = a:transaction("bank", { flow = flow })
transfer:produce("transfers", 0, { { value = "debit" } })
transfer:produce("transfers", 1, { { value = "credit" } })
mirror:await_caught_up()
faults.partition(a:broker(2), b)
transfer:commit()
sim.await("one marker to be mirrored", function()
  return b:offsets("transfers", 0).last_stable == 2
end)

sim.phase "Failover"
faults.power_loss(a)
mirror:stop()
producer:move_to(b)
processor:move_to(b)
story.await_next(producer, "committed")
story.await_next(processor, "committed")

sim.expect_equal(story.values(b, "transfers", 2, "read_committed"), { "debit" }, "what B shows")
sim.expect_equal(b:offsets("transfers", 1).last_stable, b:offsets("transfers", 1).high_watermark)
local measures = sim.measures { topic = "transfers" }
sim.expect_equal(measures.torn_transactions, 1, "torn transfers")
sim.expect_equal(measures.lost_by_cause.unmirrored, 1, "lost credits")
