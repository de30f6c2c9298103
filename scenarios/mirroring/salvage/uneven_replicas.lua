-- One replica is behind at the cut, and another has a tail that was never committed. The export
-- takes a whole copy while there is one, goes on in another if its holder dies, and else warns.
local sim = require "mirrorsim"
local faults = require "mirrorsim.faults"
local salvage = require "lib.salvage"
local story = require "lib.story"

local a = story.cluster("A", { brokers = 4 })
local b = story.cluster("B", { brokers = 1 })
a:create_topic("orders", { assignment = { { 1, 2, 3, 4 } } })
story.write(a, "shared", 1)
local mirror = story.follow(story.mirror(a, b))
local outages
salvage.strand(mirror, function()
  story.write(a, "lost", 1)
  local stalls = {}
  for id = 2, 4 do
    stalls[id] = faults.stall_replica(a:broker(id), "orders", 0)
  end
  a:produce("orders", 0, { { value = "stray" } }, { acks = 1 })
  outages = faults.crash { a:broker(1), a:broker(2) }
  sim.sleep "100ms" -- for the answers that were on their way
  for id = 2, 4 do
    stalls[id]:heal()
  end
  for i = 1, 4 do
    a:produce("orders", 0, { { value = tostring(i):rep(10000) } })
  end
end)
local back = story.follow(story.mirror(b, a))
outages:heal()
story.await_isr(a)

local values = { "lost1" }
for i = 1, 4 do
  table.insert(values, tostring(i):rep(10000))
end
local row = salvage.expect(back, { table.concat(values, " ") })[1]
sim.expect_equal({ #row.brokers, row.complete }, { 2, true }, "the whole copies")

sim.phase "The holder dies between two pages"
local first, second = a:broker(row.brokers[1]), a:broker(row.brokers[2])
local slow = faults.delay_message { api = "ReadSalvageCopy", to = first, by = "1s" }
local export = sim.spawn(back.salvaged, back, { records = true })
sim.await("the second page to be asked for", function() return slow:hits() >= 2 end)
faults.crash(first)
sim.expect_equal(export:join()[1].exported, row.exported, "the records")

sim.phase "Only the lesser copies are left"
faults.crash(second)
local rows, silent = back:salvaged { records = true }
table.sort(silent)
sim.expect_equal({ rows[1].complete, silent }, { false, { 3, 4 } }, "the warnings")
sim.expect_equal(salvage.values(rows[1]), "lost1 stray", "the best that is left")
