-- A member is cut off for longer than its session. When it returns, it is fenced and joins anew.
local sim = require "mirrorsim"
local faults = require "mirrorsim.faults"

local a = sim.cluster("A", { brokers = 3 })
a:create_topic("orders", { partitions = 2 })
sim.producer { cluster = a, topic = "orders", rate = 20, keys = 100, linger = "100ms" }
local billing =
  sim.consumer_group("billing", { cluster = a, topic = "orders", members = 2, commit = "sync" })

---@return boolean
local function is_shared()
  local status = billing:status()
  return status[1].partitions == 1
    and status[2].partitions == 1
    and status[1].generation == status[2].generation
end

sim.await("each member to hold a partition", is_shared, "1m")
sim.sleep "3s"

sim.phase "A member is cut off"
local cut = faults.isolate(billing:members()[1])
sim.await("the other to take over", function() return billing:status()[2].partitions == 2 end, "2m")
sim.expect_equal(billing:status()[1].partitions, 1, "the partitions that it believes it holds")
sim.sleep "10s"

sim.phase "It returns"
local committed = { a:committed("billing", "orders", 0), a:committed("billing", "orders", 1) }
cut:heal()
sim.await("each member to hold a partition again", function()
  for partition = 0, 1 do
    local offset = a:committed("billing", "orders", partition)
    sim.expect(offset >= committed[partition + 1], "its old position is never committed")
  end
  return is_shared()
end, "2m")
