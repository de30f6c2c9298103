-- The link under a mirror of many partitions fails while the producer goes on, and then the mirror
-- catches up. The benchmark sets 5,000 partitions and six hours.
local sim = require "mirrorsim"
local faults = require "mirrorsim.faults"

local TOPIC_PARTITIONS = 50

local response_bytes = sim.param("response_bytes", 10485760)
local followers = { ["replica.fetch.response.max.bytes"] = response_bytes }
local a = sim.cluster("A", { brokers = 3 })
local b = sim.cluster("B", { brokers = 3, config = followers })
sim.link(a, b, { latency = "20ms" })
local topics = {}
for i = 1, math.ceil(sim.param("partitions", 50) / TOPIC_PARTITIONS) do
  topics[i] = "load-" .. i
  a:create_topic(topics[i], { partitions = TOPIC_PARTITIONS, replicas = 3 })
end
local fetchers = { ["fetch.response.max.bytes"] = response_bytes }
local mirror = b:create_mirror("a-to-b", { source = a, config = fetchers })
mirror:start { topics = "load-.*" }
local rate = sim.param("rate", 10)
sim.producer { cluster = a, topic = topics, rate = rate, size = 500, keys = 100000 }
mirror:await_caught_up()

sim.phase "Outage"
local outage = faults.partition(a, b)
sim.sleep(sim.param("outage", "2m"))

sim.phase "Catch-up"
print "Healed" -- the memory probe begins here
outage:heal()
mirror:await_caught_up "30m"
