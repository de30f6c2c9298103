-- Exactly-once processing while segments roll, are compacted and expire, partitions move, and
-- brokers stop, freeze, lose their disks and get requests late. Nothing is done twice or by half.
local sim = require "mirrorsim"
local faults = require "mirrorsim.faults"
local story = require "lib.story"

local PARTITIONS = 2
local a = sim.cluster("A", {
  brokers = 4,
  config = {
    ["log.cleaner.backoff.ms"] = "500ms",
    ["log.cleaner.io.buffer.size"] = 2048,
    ["log.retention.check.interval.ms"] = "500ms",
    ["log.segment.bytes"] = sim.pick { 1000, 4000 },
    ["offsets.topic.segment.bytes"] = "2KiB",
    ["transaction.state.log.segment.bytes"] = "2KiB",
    ["replica.lag.time.max.ms"] = "10s",
  },
})
for topic, policy in pairs { orders = "compact,delete", invoices = "compact" } do
  local config = {
    ["cleanup.policy"] = policy,
    ["retention.ms"] = "20s",
    ["segment.ms"] = "2s",
    ["min.cleanable.dirty.ratio"] = 0.01,
    ["delete.retention.ms"] = "2s",
  }
  a:create_topic(topic, { partitions = PARTITIONS, config = config })
end
local producer = sim.producer {
  cluster = a,
  topic = "orders",
  rate = 8,
  size = 20,
  keys = 10,
  transactional = { flow = sim.pick { 1, 2 }, duration = "700ms", timeout = "15s", aborts = 0.2 },
}
local processor = sim.processor("billing", {
  cluster = a,
  from = "orders",
  to = "invoices",
  members = 2,
  protocol = story.any_protocol(),
  flow = sim.pick { 1, 2 },
  duration = sim.pick { "200ms", "800ms" },
  timeout = "10s",
  aborts = 0.15,
})
sim.consumer_group("audit", { cluster = a, topic = "invoices", isolation = "read_committed" })
local seen = {}
sim.on("log_cleaned", {}, function(event) seen["cleaned " .. event.topic] = true end)
sim.on("log_start_raised", {}, function(event) seen["trimmed " .. event.topic] = true end)
story.await_next(processor, "committed")

sim.phase "Chaos"
local chaos = faults.chaos {
  targets = { a, producer, processor },
  only = { "crash", "shutdown", "partition", "isolate" },
  intensity = sim.pick { 0.5, 1 },
}
local mover = sim.spawn(function()
  for _ = 1, 4 do
    sim.sleep(sim.random("1s", "12s"))
    local brokers = a:brokers()
    table.remove(brokers, sim.random(1, #brokers))
    local topic = sim.pick { "orders", "invoices", "__consumer_offsets", "__transaction_state" }
    a:reassign(topic, sim.random(0, PARTITIONS - 1), brokers, { wait = false })
  end
end)
-- Only one broker ever loses power, which min.insync.replicas tolerates.
local unlucky = sim.pick(a:brokers())
for _ = 1, 8 do
  sim.sleep(sim.random("1s", "10s"))
  local broker, lasting = sim.pick(a:brokers()), { duration = sim.random("1s", "15s") }
  sim.pick {
    function() faults.pause(sim.pick { broker, sim.pick(processor:members()) }, lasting) end,
    function() faults.power_loss(unlucky, lasting) end,
    function() sim.pick { faults.slow_disk, faults.disk_full }(broker, lasting) end,
    function() faults.disk_errors(broker, lasting) end,
    story.delay_a_request,
  }()
end
chaos:heal()
mover:join()
faults.heal()
story.await_next(processor, "committed")

sim.settle()
for _, what in ipairs { "cleaned orders", "cleaned invoices", "trimmed orders" } do
  sim.await(what, function() return seen[what] end)
end
local measures = sim.measures()
sim.expect_equal(measures.lost, 0, "lost records")
sim.expect_equal(measures.torn_transactions + measures.reprocessed, 0, "the damage")
