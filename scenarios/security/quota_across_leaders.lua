-- A producer and a consumer stay at their quotas, before and after their leader crashes. Others,
-- and the replicas, are not slowed, although a tiny default applies to the brokers' own name.
local sim = require "mirrorsim"
local faults = require "mirrorsim.faults"

local SIZE, WRITES, READS, SPAN = 5000, 10, 4, 10

local a = sim.cluster("A", { config = { ["quota.window.num"] = 2 } })
a:create_topic "orders"
a:create_topic "free"
for _, name in ipairs { "writer", "reader", "vip" } do
  a:create_user(name, name .. "-secret")
end
a:set_quota("<default>", { producer_byte_rate = WRITES * SIZE })
a:set_quota("reader", { consumer_byte_rate = READS * SIZE })
a:set_quota("vip", { producer_byte_rate = "1GB/s" })
a:set_quota("ANONYMOUS", { consumer_byte_rate = "2KB/s" })

local throttled = {}
sim.on("client_throttled", function(event) throttled[event.from] = event.to end)
local writer = sim.producer {
  cluster = a, topic = "orders", user = "writer", rate = 1.5 * WRITES, size = SIZE,
}
sim.producer { cluster = a, topic = "free", user = "vip", rate = 1.5 * WRITES, size = SIZE }
local group = sim.consumer_group("billing", { cluster = a, topic = "orders", user = "reader" })

local function progress()
  return a:offsets("orders", 0).high_watermark, group:status()[1].processed
end

---@param when string
local function expect_rates(when)
  local written, read = progress()
  sim.sleep(SPAN)
  local now_written, now_read = progress()
  for name, ratio in pairs {
    writer = (now_written - written) / (WRITES * SPAN), reader = (now_read - read) / (READS * SPAN),
  } do
    sim.expect(ratio > 0.8 and ratio < 1.2, ("%s, the %s gets %g quotas"):format(when, name, ratio))
  end
end

sim.sleep "12s"
expect_rates "at first"
sim.expect_equal(#a:isr("orders", 0), 3, "replicas in sync")

local first = a:leader("orders", 0)
faults.crash(first)
sim.await("another leader", function() return (a:leader("orders", 0) or first) ~= first end)
local _, read = progress()
sim.await("the reader's return", function() return select(2, progress()) > read + 5 * READS end)
expect_rates "under the next leader"
sim.expect_equal(throttled, {
  ["User:writer"] = "producer_byte_rate", ["User:reader"] = "consumer_byte_rate",
})

sim.phase "The quotas are lifted"
faults.restart(first)
a:set_quota("<default>", { producer_byte_rate = false })
a:set_quota("reader", { consumer_byte_rate = false })
a:set_quota("ANONYMOUS", { consumer_byte_rate = false })
sim.expect_equal(a:quota "reader", {})
writer:stop()
sim.await("the reader to catch up", function()
  local written, processed = progress()
  return processed >= written
end, "1m")
