local sim = require "mirrorsim"
local faults = require "mirrorsim.faults"

local a = sim.cluster "A"
a:create_topic("t", { partitions = 2 })
a:create_topic "u"

local producer = sim.producer { cluster = a, topic = { "t", "u" }, rate = 20, size = "1KiB" }
local group = sim.consumer_group("A", { cluster = a, topic = "t", members = 2, commit = "sync" })
sim.sleep "5s"
producer:set_rate(0)
sim.sleep "1s"
local acked = sim.measures().acked
sim.expect(acked >= 90 and acked <= 110, "about a hundred records, not " .. acked)
sim.expect_equal(#a:read("u", 0)[1].value, 1024)
sim.expect_equal(sim.measures({ topic = "u" }).acked, #a:read("u", 0))
sim.expect_equal(sim.measures({ since = sim.now() }).acked, 0)

local member = group:members()[1]
faults.crash(member, { duration = "2s" })
sim.expect(not member:is_up(), "the member is down")
sim.sleep "3s"
sim.expect(member:is_up(), "the fault healed by itself")
sim.await("a partition for each member", function()
  return group:status()[1].partitions == 1 and group:status()[2].partitions == 1
end)

producer:set_rate(20)
local lagging = a:followers("u", 0)[1]
faults.unclean_election(a, "u", 0, { to = lagging })
sim.expect_equal(a:leader("u", 0), lagging)

faults.shutdown(a:broker(1))
faults.restart(a)
local before = sim.now()
faults.chaos { duration = "10s", targets = { a, producer }, except = "unclean_election" }
sim.expect_equal(math.floor(sim.now() - before + 0.5), 10)

sim.settle()
group:stop()
for partition = 0, 1 do
  sim.expect_equal(a:committed("A", "t", partition) or 0, a:offsets("t", partition).high_watermark)
end
