-- Clean elections and raised epochs in quick succession lose and repeat nothing.
local sim = require "mirrorsim"
local faults = require "mirrorsim.faults"

local a = sim.cluster("A", { brokers = 3 })
a:create_topic "orders"
local shop = sim.producer { cluster = a, topic = "orders", rate = 100 }
sim.consumer_group("billing", { cluster = a, topic = "orders" })
sim.sleep "5s"
for _ = 1, 4 do
  local before = a:leader("orders", 0)
  faults.elect(a, "orders", 0)
  local leader, epoch = a:leader("orders", 0), a:leader_epoch("orders", 0)
  sim.expect(leader ~= before, "another replica leads")
  a:bump_epoch("orders", 0, epoch + 10)
  sim.expect_equal({ a:leader("orders", 0), a:leader_epoch("orders", 0) }, { leader, epoch + 10 })
  sim.sleep(sim.random(0, 1))
end

sim.phase "An election waits until its replica is in sync"
local late = a:followers("orders", 0)[1]
faults.crash(late, { duration = "15s" })
sim.await("an ISR without it", function() return #a:isr("orders", 0) == 2 end)
faults.elect(a, "orders", 0, { to = late })
sim.expect_equal(a:leader("orders", 0), late, "the leader")
shop:stop()
sim.settle()
sim.expect_equal(#a:read("orders", 0), sim.measures().acked, "records")
