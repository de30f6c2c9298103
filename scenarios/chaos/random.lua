-- What `mirrorsim chaos` runs when it is given no scenario. The seed draws the clusters, their
-- settings, the traffic, the kinds of fault, and whether there is a failover and a failback.
local sim = require "mirrorsim"
local faults = require "mirrorsim.faults"

local function one_in(count)
  return sim.random(1, count) == 1
end

-- Small segments and early snapshots bring the work of days into a minute.
local function draw_config()
  local config = {}
  if one_in(2) then
    config["log.segment.bytes"] = sim.pick { "2KiB", "16KiB", "128KiB" }
    config["log.index.interval.bytes"] = sim.pick { 0, 256, 4096 }
  end
  if one_in(2) then
    config["metadata.log.max.record.bytes.between.snapshots"] = sim.pick { 512, 4096 }
    config["metadata.log.segment.bytes"] = sim.pick { "1KiB", "8KiB" }
  end
  if one_in(3) then
    config["offsets.topic.segment.bytes"] = "2KiB"
    config["mirror.state.topic.segment.bytes"] = "2KiB"
  end
  config["replica.lag.time.max.ms"] = sim.pick { "4s", "10s", "30s" }
  config["replica.fetch.max.bytes"] = sim.pick { "1KiB", "1MiB", "1MiB" }
  config["mirror.metadata.refresh.interval.ms"] = sim.pick { "2s", "10s", "60s" }
  return config
end

local function draw_cluster(name)
  local brokers, controllers = sim.pick { 3, 3, 3, 4, 5 }, sim.pick { 0, 0, 0, 3 }
  sim.note(("%s has %d brokers and %d dedicated controllers"):format(name, brokers, controllers))
  return sim.cluster(name, { brokers = brokers, controllers = controllers, config = draw_config() })
end

local function draw_topics(cluster)
  local topics = {}
  for i = 1, sim.random(1, 2) do
    topics[i] = "topic-" .. i
    cluster:create_topic(topics[i], { partitions = sim.random(1, 4) })
  end
  return topics
end

local function draw_transactions()
  return {
    flow = sim.pick { 1, 2 },
    duration = sim.pick { "200ms", "1s", "4s" },
    timeout = sim.pick { "5s", "60s" },
    aborts = sim.pick { 0, 0.2 },
  }
end

local function draw_producer(cluster, topics)
  local transactional = one_in(3) and draw_transactions()
  return sim.producer {
    cluster = cluster,
    topic = topics,
    rate = sim.pick { 2, 10, 30, 60 },
    size = sim.pick { 20, 100, 600 },
    keys = sim.pick { 0, 5, 100 },
    linger = sim.pick { "0ms", "5ms", "100ms" },
    compression = sim.pick { "none", "none", "gzip", "snappy", "lz4", "zstd" },
    acks = not transactional and one_in(10) and 1 or "all",
    transactional = transactional,
  }
end

local function draw_processor(cluster, topics)
  local options = draw_transactions()
  options.cluster, options.from, options.to = cluster, topics, "topic-of-copies"
  options.members = sim.random(1, 2)
  options.protocol = sim.pick { "eager", "cooperative", "consumer" }
  cluster:create_topic(options.to, { partitions = 2 })
  return sim.processor("copiers", options)
end

local function draw_clients(cluster, topics)
  local writers = {}
  for i = 1, sim.random(1, 2) do
    writers[i] = draw_producer(cluster, topics)
  end
  writers[#writers + 1] = one_in(4) and draw_processor(cluster, topics) or nil
  local group = sim.consumer_group("readers", {
    cluster = cluster,
    topic = topics,
    members = sim.random(1, 3),
    commit = sim.pick { "auto", "1s", "sync" },
    isolation = sim.pick { "read_uncommitted", "read_committed" },
  })
  return writers, group
end

-- Leaving kinds out lets the others pile up in ways that a mix of all would seldom reach.
local function draw_kinds()
  local kinds = {}
  for _, kind in ipairs { "crash", "power_loss", "partition", "isolate" } do
    kinds[#kinds + 1] = not one_in(3) and kind or nil
  end
  kinds[#kinds + 1] = one_in(8) and "unclean_election" or nil
  return #kinds > 0 and kinds or { "crash" }
end

local kinds, intensity = draw_kinds(), sim.pick { 0.5, 1, 1, 2 }

local function chaos(targets, shortest, longest)
  local duration = sim.random(shortest, longest)
  faults.chaos { duration = duration, targets = targets, only = kinds, intensity = intensity }
end

local function move(writers, group, cluster)
  for _, writer in ipairs(writers) do
    writer:move_to(cluster)
  end
  group:move_to(cluster)
end

local a = draw_cluster "A"
local b = not one_in(3) and draw_cluster "B"
local topics = draw_topics(a)

sim.phase "Chaos"
local writers, group = draw_clients(a, topics)
if not b then
  chaos({ a, one_in(3) and group or nil }, "40s", "90s")
  return
end

sim.link(a, b, { latency = sim.pick { "1ms", "20ms", "80ms" }, jitter = sim.pick { "0ms", "5ms" } })
sim.sleep(sim.random("0s", "5s"))
local forward = b:create_mirror("a-to-b", { source = a })
forward:start { topics = "topic-.*" }
chaos({ a, b }, "30s", "60s")
if one_in(3) then
  return
end

sim.phase "Failover"
local disaster = sim.pick { faults.power_loss, faults.crash, faults.isolate }(a)
sim.sleep(sim.random("0s", "10s"))
local turmoil = one_in(2) and sim.spawn(chaos, b, "10s", "40s")
forward:stop()
move(writers, group, b)
sim.sleep(sim.random("10s", "30s"))
if turmoil then
  turmoil:join()
end
if one_in(3) then
  return
end

sim.phase "Failback"
disaster:heal()
local back = a:create_mirror("b-to-a", { source = b })
back:start { topics = "topic-.*" }
if one_in(2) then
  chaos({ a, b }, "5s", "30s")
end
-- A source that lost records fails the mirror. Settling has the checkers judge whether it did.
sim.settle()
if #back:describe { failed = true } == 0 then
  back:await_caught_up()
  for _, topic in ipairs(topics) do
    sim.expect_same_log(a, b, topic)
  end
end
back:stop()
move(writers, group, a)
sim.sleep "10s"
