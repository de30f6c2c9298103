-- A cluster under load, and what the scenarios of this folder expect of it.
local sim = require "mirrorsim"

local loaded = {}

---@param options table? of the cluster
---@return Cluster
function loaded.cluster(options)
  local a = sim.cluster("A", options)
  a:create_topic("orders", { partitions = 1 })
  sim.producer { cluster = a, topic = "orders", rate = 20 }
  sim.consumer_group("billing", { cluster = a, topic = "orders" })
  sim.sleep "3s"
  return a
end

--- How long one acknowledged write takes.
---@param a Cluster
---@return number
function loaded.write_seconds(a)
  local began = sim.now()
  a:produce("orders", 0, { { value = "probe" } })
  return sim.now() - began
end

---@param a Cluster
---@param size integer
function loaded.await_isr(a, size)
  sim.await("an ISR of " .. size, function() return #a:isr("orders", 0) == size end)
end

function loaded.expect_no_loss()
  sim.settle()
  sim.expect(sim.measures().acked > 0, "records were acknowledged")
  sim.expect_equal(sim.measures().lost, 0, "acknowledged records lost")
end

return loaded
