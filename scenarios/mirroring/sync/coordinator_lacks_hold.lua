-- A transaction's coordinator is cut off from its controller before the hold is placed, and would
-- answer EndTxn at once. The protected partition takes no transaction of that coordinator's.
local sim = require "mirrorsim"
local faults = require "mirrorsim.faults"
local story = require "lib.story"

local a = story.cluster("A", { config = { ["broker.session.timeout.ms"] = "1m" } })
local b = story.cluster "B"
a:create_topic "warm-up"
local coordinator
sim.on("transaction_state", function(event) coordinator = event.node end)
local transaction = a:transaction("shop", { flow = sim.random(1, 2), timeout = "5m" })
transaction:produce("warm-up", 0, { { value = "first" } })
transaction:commit()
a:create_topic("orders", { assignment = { { coordinator.id % 3 + 1 } } })
local mirror = story.follow(story.mirror(a, b, { ["topics.include"] = "orders" }))

local stale = faults.partition(coordinator, a:controllers())
mirror:alter { config = { mode = "sync" } }
mirror:await_protected "45s"
local work = sim.spawn(function()
  transaction:produce("orders", 0, { { value = "paid" } })
  transaction:commit()
end)
sim.sleep "5s"
sim.expect_equal(story.values(a), "", "the log while the coordinator lacks the hold")
stale:heal()
work:join()
faults.power_loss(a)
mirror:stop()
sim.expect_equal(story.committed_values(b), "paid", "what is committed after the failover")
