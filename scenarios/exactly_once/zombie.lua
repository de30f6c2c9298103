-- A member freezes with output written, and loses its partitions. When it wakes up, the group
-- refuses its offsets (KIP-447), or its transaction has timed out and its epoch is refused.
local sim = require "mirrorsim"
local story = require "lib.story"

local outlives_session = sim.pick { true, false }
local a = story.shop("A", 2)
sim.producer { cluster = a, topic = "orders", rate = 5, size = 20, keys = 20 }
local processor = sim.processor("billing", {
  cluster = a,
  from = "orders",
  to = "invoices",
  members = 2,
  protocol = story.any_protocol(),
  flow = sim.pick { 1, 2 },
  duration = "2s",
  timeout = outlives_session and "5m" or "10s",
})
story.make_zombie(processor, 2)
story.await_next(processor, "committed")

sim.settle()
local counts = processor:transactions()
sim.expect(counts[outlives_session and "stale_offsets" or "fenced"] > 0, "the zombie to be refused")
local orders = story.expect_each_once(a, 2)
sim.expect(#story.values(a, "invoices", 2, "read_uncommitted") > orders, "aborted invoices")
sim.expect_equal(sim.measures().reprocessed, 0, "inputs with two committed outputs")
