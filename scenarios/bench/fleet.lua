-- A ring of clusters under chaos. Each has its own topic and clients, and mirrors the topic of the
-- cluster before it. The benchmark sets 10 clusters of 20 brokers.
local sim = require "mirrorsim"
local faults = require "mirrorsim.faults"

local count, brokers = sim.param("clusters", 2), sim.param("brokers", 4)

local clusters = {}
for i = 1, count do
  clusters[i] = sim.cluster("C" .. i, { brokers = brokers })
end
for i, source in ipairs(clusters) do
  local destination, topic = clusters[i % count + 1], "load-" .. i
  sim.link(source, destination, { latency = "20ms" })
  source:create_topic(topic, { partitions = 3 * brokers, replicas = 3 })
  destination:create_mirror("from-" .. i, { source = source }):start { topics = topic }
  sim.producer { cluster = source, topic = topic, rate = 10 * brokers, keys = 10000 }
  sim.consumer_group("readers-" .. i, { cluster = source, topic = topic, members = 3 })
end

-- A nemesis for each cluster, so that a larger fleet has more faults.
local seconds, nemeses = sim.param("seconds", 20), {}
for i, cluster in ipairs(clusters) do
  nemeses[i] = sim.spawn(faults.chaos, { duration = seconds, targets = cluster })
end
for _, nemesis in ipairs(nemeses) do
  nemesis:join()
end
