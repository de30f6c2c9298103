-- Exactly-once processing under chaos. The seed draws each client's flow and the group protocol.
-- Partitions delay requests and, one way, swallow responses. Paused members wake up as zombies.
local sim = require "mirrorsim"
local faults = require "mirrorsim.faults"
local story = require "lib.story"

local PARTITIONS = 3
local a = story.shop("A", PARTITIONS, { ["replica.lag.time.max.ms"] = "10s" })
local producer = sim.producer {
  cluster = a,
  topic = "orders",
  rate = 6,
  size = 20,
  keys = 30,
  transactional = { flow = sim.pick { 1, 2 }, duration = "700ms", timeout = "15s", aborts = 0.2 },
}
local processor = sim.processor("billing", {
  cluster = a,
  from = "orders",
  to = "invoices",
  members = sim.random(2, 3),
  protocol = story.any_protocol(),
  flow = sim.pick { 1, 2 },
  duration = sim.pick { "100ms", "800ms" },
  timeout = sim.pick { "10s", "60s" },
  aborts = 0.15,
})
sim.consumer_group("audit", { cluster = a, topic = "invoices", isolation = "read_committed" })
story.await_next(processor, "committed")

sim.phase "Chaos"
local recoveries = 0
sim.on("broker_ready", {}, function() recoveries = recoveries + 1 end)
local chaos = faults.chaos {
  targets = { a, producer, processor },
  only = { "crash", "partition", "isolate" },
  intensity = sim.pick { 1, 2 },
}
-- Only one broker ever loses power, which min.insync.replicas tolerates. So nothing may be lost.
local unlucky, outage_round = sim.pick(a:brokers()), sim.random(1, 6)
for round = 1, 6 do
  sim.sleep(sim.random("2s", "12s"))
  local member, broker = sim.pick(processor:members()), sim.pick(a:brokers())
  if round == outage_round then
    faults.power_loss({ unlucky, member }, { duration = sim.random("1s", "15s") })
  end
  sim.pick {
    function() faults.pause(member, { duration = sim.random("1s", "55s") }) end,
    function() faults.pause(broker, { duration = sim.random("1s", "20s") }) end,
    function() faults.partition(broker, member, { one_way = true, duration = "35s" }) end,
    function() faults.partition(member, broker, { one_way = true, duration = "35s" }) end,
    story.delay_a_request,
  }()
end
chaos:heal()
faults.heal()
story.await_next(producer, "aborted")
story.await_next(processor, "aborted")
story.await_next(processor, "committed")

sim.phase "A zombie"
story.make_zombie(processor, PARTITIONS)
story.await_next(processor, "committed")

sim.settle()
local counts, measures = processor:transactions(), sim.measures()
sim.expect(recoveries > 0, "brokers to have come back from faults")
sim.expect(counts.aborted > 0 and producer:transactions().aborted > 0, "aborts")
sim.expect(counts.fenced + counts.stale_offsets > 0, "a zombie to have been refused")
sim.expect_equal(measures.lost + measures.skipped + measures.reprocessed, 0, "the damage")
sim.expect_equal(measures.torn_transactions, 0, "torn transactions")
sim.expect(story.expect_each_once(a, PARTITIONS) > 100, "a good many orders")
