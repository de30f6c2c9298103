-- delay_message and drop_response hit only their API, their nodes and their count, until healed.
local sim = require "mirrorsim"
local faults = require "mirrorsim.faults"

local a = sim.cluster("A", { brokers = 2, controllers = 1 })
a:create_topic("orders", { assignment = { { 1 }, { 2 } } })

---@return integer seconds that the write took, rounded down
local function write(partition, options)
  local began = sim.now()
  a:produce("orders", partition, { { value = "order" } }, options)
  return math.floor(sim.now() - began)
end
write(0)
write(1)

sim.phase "Requests are late"
faults.delay_message { api = "Produce", to = a:broker(1), by = "3s", count = 2 }
sim.expect_equal({ write(1), write(0), write(0), write(0) }, { 0, 3, 3, 0 }, "seconds for each")
local delay = faults.delay_message { api = "Produce", by = "2s" }
faults.delay_message { api = "DeleteRecords", by = "9s" }
sim.expect_equal({ write(0), write(1) }, { 2, 2 }, "seconds while all are delayed")
delay:heal()
sim.expect_equal(write(0), 0, "seconds once it is healed")

sim.phase "Responses are lost"
---@return integer copies that one write leaves, if its retries are not recognised
local function copies(partition)
  local before = #a:read("orders", partition)
  write(partition, { idempotent = false })
  return #a:read("orders", partition) - before
end
faults.drop_response { api = "Produce", to = a:broker(1), count = 2 }
sim.expect_equal({ copies(1), copies(0), copies(0) }, { 1, 3, 1 }, "copies of each write")
faults.drop_response({ api = "Produce" }):heal()
faults.drop_response { api = "Produce", from = a:broker(2) }
sim.expect_equal(copies(0), 1, "copies of a write that no fault is aimed at")

local is_taken, message = pcall(faults.delay_message, { api = "Produce" })
sim.expect(not is_taken and message:find "by", "a delay without a time to be refused")
