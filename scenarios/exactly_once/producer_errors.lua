-- A transactional producer meets each kind of error in turn, and goes on after each.
local sim = require "mirrorsim"
local faults = require "mirrorsim.faults"
local story = require "lib.story"

local flow = sim.pick { 1, 2 }
local a = story.shop("A", 2)
local producer = sim.producer {
  cluster = a,
  topic = { "orders", "invoices" },
  rate = 8,
  keys = 20,
  transactional = { id = "till", flow = flow, duration = "1s", timeout = "5s", aborts = 0.2 },
}
sim.consumer_group("audit", { cluster = a, topic = "orders", isolation = "read_committed" })
story.await_next(producer, "committed")
story.await_next(producer, "aborted")

sim.phase "Another producer takes its id"
a:transaction "till"
story.await_next(producer, "fenced")
story.await_next(producer, "committed")

sim.phase "It sleeps through its transaction's timeout"
local function is_open()
  local offsets = a:offsets("orders", 0)
  return offsets.last_stable < offsets.high_watermark
end
story.await_next(producer, "committed")
sim.sleep "600ms"
sim.await("an open transaction", is_open)
local pause = faults.pause(producer)
local frozen = producer:transactions()
sim.await("the coordinator to end it", function() return not is_open() end, "1m")
sim.expect_equal(producer:transactions(), frozen, "what a paused producer has done")
pause:heal()
story.await_next(producer, "committed")

sim.phase "A batch is refused"
local errors = producer:transactions().abortable_errors
a:alter_topic("invoices", { ["max.message.bytes"] = 100 })
sim.await("an abortable error", function()
  return producer:transactions().abortable_errors > errors
end)
a:alter_topic("invoices", { ["max.message.bytes"] = 100000 })
story.await_next(producer, "committed")
sim.expect_equal(producer:transactions().epoch_bumps > 0, flow == 1, "whether it bumped its epoch")

producer:stop()
sim.settle()
local shown = #story.values(a, "orders", 2, "read_committed")
sim.expect(shown > 0 and shown < #story.values(a, "orders", 2, "read_uncommitted"), "aborts hidden")
local measures = sim.measures { topic = "orders" }
sim.expect(measures.acked <= shown, "each acknowledged commit to show")
sim.expect_equal(measures.lost + measures.torn_transactions + measures.skipped, 0, "the damage")
