-- A group has read records that a failback cuts away. Its commit follows the cut, so it skips none
-- of the records that take their offsets.
local sim = require "mirrorsim"

local a = sim.cluster("A", { brokers = 3 })
local b = sim.cluster("B", { brokers = 3 })

---@param cluster Cluster
---@param count integer
local function write(cluster, count)
  for _ = 1, count do
    cluster:produce("orders", 0, { { value = "order" } })
  end
end

a:create_topic("orders", { partitions = 1 })
write(a, 5)
local forward = b:create_mirror("a-to-b", { source = a })
forward:start { topics = "orders" }
forward:await_caught_up "1m"
forward:stop()

sim.phase "The logs part"
write(a, 10)
a:commit("billing", "orders", 0, 15)
write(b, 20)

sim.phase "Failback"
local back = a:create_mirror("b-to-a", { source = b })
back:start { topics = "orders" }
back:await_caught_up "1m"
sim.expect(a:offsets("orders", 0).high_watermark > 15, "the old commit is inside the log again")
sim.expect_equal(a:committed("billing", "orders", 0), 5, "the commit after the cut")
back:stop()

local billing = sim.consumer_group("billing", { cluster = a, topic = "orders", commit = "sync" })
local log_end = a:offsets("orders", 0).high_watermark
sim.await("a later commit, which no cut limits", function()
  return a:committed("billing", "orders", 0) == log_end
end, "1m")
sim.expect_equal(billing:status()[1].processed, 20, "records processed")
