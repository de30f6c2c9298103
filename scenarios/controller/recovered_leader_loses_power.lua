-- Every replica crashes, and the last leader wins the comparison of their logs. It loses power
-- before another has joined it. That is one lossy shutdown, so the logs must be compared again.
local sim = require "mirrorsim"
local faults = require "mirrorsim.faults"

local a = sim.cluster("A", { brokers = 3, controllers = 1 })
a:create_topic("orders", { assignment = { { 1, 2, 3 } } })
for i = 1, 5 do
  a:produce("orders", 0, { { value = "order " .. i } })
end
local function await_leader(is_wanted)
  sim.await("an election", function() return (a:leader("orders", 0) ~= nil) == is_wanted end, "1m")
end

local crash = faults.crash(a:brokers())
await_leader(false)
for _, broker in ipairs(a:brokers()) do
  faults.stall_replica(broker, "orders", 0)
end
crash:heal()
await_leader(true)

-- The winner comes back empty, and the others are slow to say what they hold.
local winner = a:leader("orders", 0)
local loss = faults.wipe(winner)
local others = {}
for _, broker in ipairs(a:brokers()) do
  others[#others + 1] = broker ~= winner and broker or nil
end
faults.crash(others)
await_leader(false)
loss:heal()
sim.sleep "15s"
sim.expect_equal(a:leader("orders", 0), nil, "the leader while the other logs are unknown")
sim.settle()
sim.expect_equal(#a:read("orders", 0), 5, "records")
