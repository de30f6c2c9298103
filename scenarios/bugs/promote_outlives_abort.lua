-- An abort lifts the fence while a promotion that has drained its source copies group offsets. That
-- promotion must not stop the mirror any more.
local sim = require "mirrorsim"
local faults = require "mirrorsim.faults"

local a, b = sim.cluster("A", { brokers = 1 }), sim.cluster("B", { brokers = 1 })
a:create_topic("orders", { partitions = 1 })
local mirror = b:create_mirror("a-to-b", { source = a })
mirror:start()
a:produce("orders", 0, { { value = "before" } })
mirror:await_caught_up()

local abort
sim.on("promotion_step", { to = "OFFSETS" }, function()
  local held = faults.hold_message { api = "ListGroups", from = b, to = a }
  abort = sim.spawn(function()
    mirror:promote { abort = true }
    held:heal()
  end)
  return false
end)
local is_promoted, message = pcall(mirror.promote, mirror)
abort:join()
sim.await("A to take a write", function()
  return pcall(a.produce, a, "orders", 0, { { value = "after" } })
end)
sim.expect(not is_promoted and message:find "was aborted" ~= nil, "the promotion gave way")
mirror:await_caught_up()
