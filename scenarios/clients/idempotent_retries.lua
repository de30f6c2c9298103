-- Acknowledgements are lost, so stored batches are sent again. Only a producer that is not
-- idempotent writes them twice.
local sim = require "mirrorsim"
local faults = require "mirrorsim.faults"

local a = sim.cluster("A", { brokers = 3 })
local producers = {}
for _, topic in ipairs { "idempotent", "plain" } do
  a:create_topic(topic, { partitions = 1 })
  table.insert(
    producers,
    sim.producer { cluster = a, topic = topic, rate = 20, idempotent = topic == "idempotent" }
  )
end
sim.sleep "3s"

sim.phase "Responses do not arrive"
faults.partition(a, producers, { one_way = true, duration = "35s" })
if sim.pick { false, true } then
  sim.sleep "10s"
  faults.crash(a:leader("idempotent", 0), { duration = "15s" })
end
sim.sleep "50s"
for _, producer in ipairs(producers) do
  producer:stop()
end

---@param topic string
---@return integer
local function repeats(topic)
  return #a:read(topic, 0) - sim.measures({ topic = topic }).acked
end

sim.expect(repeats "plain" > 0, "retries repeat the records of the plain producer")
sim.expect_equal(repeats "idempotent", 0, "records of the idempotent producer stored twice")
sim.expect(sim.measures({ topic = "idempotent" }).acked >= 20 * 52, "it gave up on nothing")
