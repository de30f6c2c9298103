-- A follower's fetches are held on their way, so it leaves the ISR while its heartbeats go on. Then
-- a single produce request is held, and arrives after a later one from another connection.
local sim = require "mirrorsim"
local faults = require "mirrorsim.faults"

local a = sim.cluster("A", { controllers = 1 })
a:create_topic("orders", { assignment = { { 1, 2, 3 } } })
local function count_on(id) return #a:read("orders", 0, { replica = id }) end

local fenced = false
sim.on("broker_fenced", function() fenced = true end)
local fetches = faults.hold_message { api = "Fetch", from = a:broker(3), to = a:broker(1) }
for _ = 1, 2 do -- the first may answer a fetch that was there already
  a:produce("orders", 0, { { value = "early" } }, { acks = 1 })
  sim.sleep "1s"
end
sim.await("a smaller ISR", function() return #a:isr("orders", 0) == 2 end)
sim.expect(count_on(2) == 2 and count_on(3) < 2, "only the other follower has copied all")
sim.expect(not fenced, "no broker was fenced")
fetches:heal()
sim.await("a full ISR", function() return #a:isr("orders", 0) == 3 end)

local first = faults.hold_message { api = "Produce", count = 1 }
local slow = sim.spawn(function() return a:produce("orders", 0, { { value = "held" } }) end)
sim.sleep "1s"
sim.producer { cluster = a, topic = "orders", rate = 10 }
sim.await("other writes", function() return count_on(1) >= 5 end, "5s")
first:heal()
sim.expect(slow:join() >= 5, "the held request came after them")
