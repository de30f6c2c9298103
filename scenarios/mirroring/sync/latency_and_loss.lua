-- What mode=sync costs and what it saves. For each link and mode, one pair of clusters takes 200
-- records a second, a probe times writes and commits, and the source is then lost at once.
local sim = require "mirrorsim"
local faults = require "mirrorsim.faults"

local PROBES = sim.param("probes", 20)

---The median and the longest of the times that `call` takes, in milliseconds.
local function time(prepare, call)
  local times = {}
  for i = 1, PROBES do
    sim.sleep(sim.random(0.0, 0.1))
    prepare()
    local began = sim.now()
    call()
    times[i] = (sim.now() - began) * 1000
  end
  table.sort(times)
  return times[(PROBES + 1) // 2], times[PROBES]
end

local function measure(latency_ms, mode)
  local topic = ("%s-%d"):format(mode, latency_ms)
  local a, b = sim.cluster(topic .. "-A"), sim.cluster(topic .. "-B")
  sim.link(a, b, { latency = latency_ms .. "ms" })
  a:create_topic(topic)
  local mirror = b:create_mirror("a-to-b", { source = a, config = { mode = mode } })
  mirror:start()
  mirror[mode == "sync" and "await_protected" or "await_caught_up"](mirror)
  local shop = sim.producer { cluster = a, topic = topic, rate = 200 }

  local result, record = {}, { { value = "probe" } }
  result.write, result.worst_write = time(function() end,
    function() a:produce(topic, 0, record) end)
  local transaction = a:transaction "probe"
  result.commit = time(function() transaction:produce(topic, 0, record) end,
    function() transaction:commit() end)

  sim.sleep(sim.random(0.5, 1.0))
  -- The link goes first, as when a region burns: what is on its way does not arrive.
  faults.isolate(a)
  faults.power_loss(a)
  mirror:stop()
  shop:move_to(b)
  result.lost = sim.measures { topic = topic }.lost
  shop:stop()
  print(("%3d ms %-5s write %5.1f ms (worst %5.1f), commit %5.1f ms, lost %d"):format(
    latency_ms, mode, result.write, result.worst_write, result.commit, result.lost))
  return result
end

local runs = {}
for _, latency_ms in ipairs { 5, 40, 150 } do
  runs[latency_ms] = {
    async = sim.spawn(measure, latency_ms, "async"), sync = sim.spawn(measure, latency_ms, "sync"),
  }
end
for latency_ms, run in pairs(runs) do
  local async, sync = run.async:join(), run.sync:join()
  local round_trip_ms = 2 * latency_ms
  sim.expect_equal(sync.lost, 0, "records that a sync mirror lost")
  sim.expect(latency_ms < 150 or async.lost > 0, "an async mirror loses what is under way")
  sim.expect(async.write < 10 and async.commit < 10, "an async mirror does not hold up writers")
  sim.expect(math.min(sync.write, sync.commit) >= round_trip_ms, "a sync write crosses the link")
  sim.expect(math.max(sync.write, sync.commit) < 4 * round_trip_ms + 20,
    "it takes a few round trips, and never waits for a parked fetch")
end
