-- A commit is held up, its retry ends the transaction, and the first copy arrives during the next
-- one (KAFKA-17754). That tears it in the older flow, and is refused under KIP-890.
local sim = require "mirrorsim"
local faults = require "mirrorsim.faults"
local story = require "lib.story"

local STATES = "__transaction_state"
local flow = sim.pick { 1, 2 }
local config = { ["transaction.state.log.num.partitions"] = 1 }
local a = sim.cluster("A", { brokers = 4, config = config })
a:transaction "creates the coordinator's topic"
sim.await("all its replicas in sync", function() return #a:isr(STATES, 0) == 3 end)
local first, is_replica = a:leader(STATES, 0), {}
for _, broker in ipairs(a:isr(STATES, 0)) do
  is_replica[broker] = true
end
for _, broker in ipairs(a:brokers()) do
  if not is_replica[broker] then
    a:create_topic("orders", { assignment = { { broker.id } } })
  end
end

local producer = sim.producer {
  cluster = a,
  topic = "orders",
  rate = 1,
  transactional = { flow = flow, duration = "30s", timeout = "4m" },
}
sim.await("a first record", function() return a:offsets("orders", 0).log_end > 0 end)
local delay = faults.partition(producer, first, { one_way = true })

sim.phase "The coordinator moves while the commit is held up"
sim.sleep "31s"
local pause = faults.pause(first)
sim.await("another coordinator", function() return (a:leader(STATES, 0) or first) ~= first end)
pause:heal()
story.await_next(producer, "committed")

sim.phase "It moves back, and the commit arrives"
sim.await("the next transaction", function()
  local offsets = a:offsets("orders", 0)
  local is_open = offsets.last_stable > 0 and offsets.high_watermark > offsets.last_stable + 2
  return is_open and #a:isr(STATES, 0) == 3
end)
faults.shutdown(a:leader(STATES, 0), { duration = "15s" })
sim.await("the first coordinator", function() return a:leader(STATES, 0) == first end)
sim.sleep "2s"
delay:heal()
story.await_next(producer, "committed")

producer:stop()
sim.settle()
sim.expect_equal(sim.measures().torn_transactions, flow == 1 and 1 or 0, "torn transactions")
