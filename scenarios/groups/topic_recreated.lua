-- A topic is deleted and created again under a group. Neither its commit nor its position carries
-- over to the namesake.
local sim = require "mirrorsim"

local a = sim.cluster("A", { brokers = 3 })

---@param count integer
local function create_with_records(count)
  a:create_topic("orders", { partitions = 1 })
  for _ = 1, count do
    a:produce("orders", 0, { { value = "order" } })
  end
end

---@param offset integer
local function await_commit(offset)
  sim.await("a commit of " .. offset, function()
    return a:committed("billing", "orders", 0) == offset
  end, "1m")
end

create_with_records(10)
local billing = sim.consumer_group("billing", { cluster = a, topic = "orders" })
await_commit(10)

sim.phase "The topic is replaced"
a:delete_topic "orders"
sim.sleep(sim.pick { 0, "10s" })
local count = sim.pick { 4, 15 }
create_with_records(count)
await_commit(count)
sim.expect_equal(billing:status()[1].processed, 10 + count, "records processed")
