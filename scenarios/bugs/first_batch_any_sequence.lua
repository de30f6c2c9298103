-- KAFKA-15591: a producer's first batch to an empty partition is refused, and the cause is gone a
-- moment later. No second batch may be stored ahead of it.
local sim = require "mirrorsim"
local faults = require "mirrorsim.faults"
local story = require "lib.story"

local a = story.cluster({ 1, 2 }, { ["min.insync.replicas"] = 2 })
faults.shutdown(a:broker(2))
story.await_isr(a, 1)
-- Several batches can be under way at once, and each try takes this long.
local delay = faults.delay_message { api = "Produce", by = "2s" }
local producer = sim.producer { cluster = a, topic = "orders", rate = 1 }
sim.sleep "3.5s"
story.await_on_disk(a:broker(1), "")
a:alter_topic("orders", { ["min.insync.replicas"] = 1 })
sim.sleep "5s"
delay:heal()
producer:stop()
sim.settle()
sim.expect(sim.measures().acked >= 5, "the records to be acknowledged")
