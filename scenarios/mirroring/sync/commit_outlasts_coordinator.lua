-- A commit whose marker cannot reach the sync mirror is not answered, by its coordinator or by the
-- next, however often it is asked.
local sim = require "mirrorsim"
local faults = require "mirrorsim.faults"
local story = require "lib.story"

local a, b, mirror = story.pair { mirror_config = { mode = "sync" } }
mirror:start()
mirror:await_protected()
local transaction = a:transaction("shop", { flow = sim.random(1, 2), timeout = "5m" })
transaction:produce("orders", 0, { { value = "paid" } })

local cut = faults.partition(a, b)
local coordinator, is_answered
sim.on("transaction_state", { to = "PrepareCommit" }, function(event) coordinator = event.node end)
local commit = sim.spawn(function()
  transaction:commit()
  is_answered = true
end)
story.await_stable(a)
faults.crash(coordinator, { duration = "20s" })
sim.sleep "40s"
sim.expect(not is_answered, "the commit waits while the link is down")
cut:heal()
commit:join()
faults.power_loss(a)
mirror:stop()
sim.expect_equal(story.committed_values(b), "paid", "what is committed after the failover")
