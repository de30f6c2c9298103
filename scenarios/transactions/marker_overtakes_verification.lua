-- In the older flow a coordinator confirms a partition, but its answer is held up. Its successor
-- aborts the transaction and writes the marker. The confirmation then arrives, and must not count.
local faults = require "mirrorsim.faults"
local sim = require "mirrorsim"
local story = require "lib.story"

local a = sim.cluster("A", {
  brokers = 4,
  controllers = 1,
  config = {
    ["transaction.state.log.num.partitions"] = 1,
    ["broker.heartbeat.interval.ms"] = 200,
    ["broker.session.timeout.ms"] = 1000,
  },
})
local producer = a:transaction("shop", { flow = 1, timeout = "2s" })
local coordinator = a:leader(story.STATE_TOPIC, 0) --[[@as Node]]
local outsider = 1 + 2 + 3 + 4 - coordinator.id
for _, follower in ipairs(a:followers(story.STATE_TOPIC, 0)) do
  outsider = outsider - follower.id
end
a:create_topic("orders", { assignment = { { outsider }, { outsider } } })

-- This opens the connection, so that the next question needs no answer before it.
story.write(producer, "committed")
producer:commit()
story.expect_outcome(a, { "committed" })

local began = story.collect("transaction_state", { to = "Ongoing" })
local markers = story.collect("marker_written", { topic = "orders", to = "ABORT" })
faults.partition(coordinator, a:broker(outsider), { one_way = true })
local write = sim.spawn(pcall, producer.produce, producer, "orders", 0, { { value = "late" } })
sim.await("the partition to be added", function()
  return #began > 0
end)
sim.sleep "200ms"
faults.isolate(coordinator)
sim.await("the successor's marker", function()
  return #markers > 0
end, "6s")
faults.heal()

sim.expect(not write:join(), "the write is refused")
sim.expect_equal(#a:read("orders", 0), 1, "records in the log")
story.expect_outcome(a, { "committed" })
