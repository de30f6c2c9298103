-- Leaders move before each broker stops, so a rolling restart fails no produce and delays none for
-- long. Leadership then returns to the preferred replicas by itself.
local sim = require "mirrorsim"
local faults = require "mirrorsim.faults"

local config = { ["leader.imbalance.check.interval.seconds"] = 20 }
local a = sim.cluster("A", { brokers = 3, controllers = sim.pick { 0, 3 }, config = config })
a:create_topic("orders", { assignment = { { 1, 2, 3 }, { 2, 3, 1 }, { 3, 1, 2 } } })
local clean, moved = 0, 0
sim.on("broker_registered", { unclean = false }, function() clean = clean + 1 end)
sim.on("leader_elected", { topic = "orders", reason = "isr" }, function() moved = moved + 1 end)
sim.invariant("no leader is down", function()
  for partition = 0, 2 do
    local leader = a:leader("orders", partition)
    if not (leader and leader:is_up()) then
      return false
    end
  end
  return true
end)

local is_rolling, written, longest = true, 0, 0
local writer = sim.spawn(function()
  while is_rolling do
    local began = sim.now()
    a:produce("orders", written % 3, { { value = "order" } })
    written, longest = written + 1, math.max(longest, sim.now() - began)
    sim.sleep "50ms"
  end
end)
faults.rolling_restart(a)
is_rolling = false
writer:join()

sim.expect_equal(clean, 3, "clean restarts")
sim.expect(moved >= 3 and written > 10, "leaders moved under load")
sim.expect(longest < 1.5, ("the slowest produce took %.2f s"):format(longest))
sim.await("the preferred leaders", function()
  return a:leader("orders", 0).id == 1 and a:leader("orders", 1).id == 2
    and a:leader("orders", 2).id == 3
end, "25s")
sim.expect_equal(sim.measures().lost, 0, "records lost")
