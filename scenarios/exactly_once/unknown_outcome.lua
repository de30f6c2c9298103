-- A processor never hears whether its commit went through. It must neither redo nor skip the work.
local sim = require "mirrorsim"
local faults = require "mirrorsim.faults"
local story = require "lib.story"

local a = story.shop("A", 2)
sim.producer { cluster = a, topic = "orders", rate = 3, size = 20, keys = 20 }
local processor = sim.processor("billing", {
  cluster = a,
  from = "orders",
  to = "invoices",
  protocol = story.any_protocol(),
  flow = sim.pick { 1, 2 },
  duration = "1s",
})
story.await_next(processor, "committed")

local deafness
sim.on("transaction_state", { to = "PrepareCommit" }, function()
  deafness = faults.partition(a, processor, { one_way = true })
  return false
end)
story.await_next(processor, "unknown")
deafness:heal()
story.await_next(processor, "committed")

processor:stop()
local rest = sim.processor("billing", { cluster = a, from = "orders", to = "invoices" })
story.await_next(rest, "committed")
sim.settle()
story.expect_each_once(a, 2)
