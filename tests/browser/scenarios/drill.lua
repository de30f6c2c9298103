-- Something of everything that the timeline draws, at known times.
local sim = require "mirrorsim"
local faults = require "mirrorsim.faults"
local outage = require "lib.outage"

local function sleep_until(time)
  sim.sleep(time - sim.now())
end

local a, b = sim.cluster("A", { brokers = 3 }), sim.cluster("B", { brokers = 1 })
a:create_topic("orders", { assignment = { { 1, 2, 3 }, { 2, 3, 1 } } })
sim.phase "Steady"
local shop = sim.producer { cluster = a, topic = "orders", rate = 40, keys = 20 }
sim.consumer_group("billing", { cluster = a, topic = "orders" })
local mirror = b:create_mirror("a-to-b", { source = a })
mirror:start()
sleep_until(10)
outage(a:broker(3), 4)
sleep_until(20)
sim.phase "Split"
faults.partition(a, b)
faults.partition(a:broker(1), a:broker(3), { one_way = true })
sleep_until(24)
mirror:stop()
shop:move_to(b)
sleep_until(40)
