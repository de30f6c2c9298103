-- Both clusters suffer aimed chaos, and one node dies inside a step of the sync protocol. Then the
-- whole source is destroyed inside another, or at any moment. The failover loses nothing that was
-- acknowledged, and no committed transaction.
local sim = require "mirrorsim"
local faults = require "mirrorsim.faults"

local config = {
  ["broker.session.timeout.ms"] = "3s", ["broker.heartbeat.interval.ms"] = "1s",
  ["replica.lag.time.max.ms"] = "3s", ["transaction.state.log.num.partitions"] = 1,
  ["offsets.topic.num.partitions"] = 1, ["mirror.state.topic.num.partitions"] = 1,
}
local a, b = sim.cluster("A", { config = config }), sim.cluster("B", { config = config })
sim.link(a, b, { latency = sim.pick { "2ms", "20ms", "80ms" } })
a:create_topic("orders", { partitions = 2 })
local mirror = b:create_mirror("a-to-b",
  { source = a, config = { mode = "sync", ["sync.timeout.ms"] = sim.pick { 500, 3000 } } })

local WRITE_STEPS = {
  { "high_watermark", { cluster = a, topic = "orders" } },
  { "high_watermark", { cluster = b, topic = "orders" } },
  { "transaction_state", { to = "PrepareCommit" } },
  { "marker_written", { to = "COMMIT" } },
  { "transaction_state", { to = "CompleteCommit" } },
}
local START_STEPS = {
  { "mirror_joint", {} },
  { "hold_placed", {} },
  { "mirror_sync", { to = "CATCHING_UP" } },
  { "mirror_sync", { to = "PROTECTED" } },
}

---Strikes inside the step's next event. Returns a function that says whether it has.
local function ambush(step, strike)
  local has_struck = false
  sim.on(step[1], step[2], function(event)
    has_struck = true
    strike(event.node)
    return false
  end)
  return function() return has_struck end
end

local function interrupt(node) faults.crash(node, { duration = sim.random(0.1, 4.0) }) end

sim.phase "The hold is placed while records flow"
local shop = sim.producer { cluster = a, topic = "orders", rate = 8, request_timeout = "2s" }
local ledger = sim.producer { cluster = a, topic = "orders", rate = 4, request_timeout = "2s",
  transactional = { flow = sim.random(1, 2), duration = "300ms", aborts = 0.1, timeout = "10s" } }
local start_was_hit = ambush(sim.pick(START_STEPS), interrupt)
mirror:start()
mirror:await_protected()
sim.expect(start_was_hit(), "the start was interrupted")

sim.phase "Chaos"
local protected_at, commits_before = sim.now(), ledger:transactions().committed
local write_was_hit = ambush(sim.pick(WRITE_STEPS), interrupt)
sim.perturb()
local chaos = faults.chaos { aim = true, survivable = true, clients = true, intensity = 2 }
sim.sleep(sim.random(2.0, 8.0))
-- Writes may be refused for as long as the faults last.
sim.spawn(function()
  sim.sleep "8s"
  chaos:heal()
end)
sim.await("writes and commits under protection", function()
  return write_was_hit() and ledger:transactions().committed > commits_before
    and sim.measures { since = protected_at }.acked > 0
end, "5m")

sim.phase "The source is destroyed"
local is_destroyed = false
local function destroy()
  is_destroyed = true
  chaos:heal()
  faults.isolate(a)
  faults.power_loss(a)
end
if sim.random(1, 4) == 1 then
  sim.sleep(sim.random(0.0, 1.0))
  destroy()
else
  ambush(sim.pick(WRITE_STEPS), destroy)
  sim.await("the blow", function() return is_destroyed end, "5m")
end
sim.perturb(false)
mirror:stop()
shop:move_to(b)
ledger:move_to(b)
sim.await("the producers to go on", function()
  return sim.measures { since = sim.now() - 0.2 }.acked > 0
end)
sim.expect_equal(sim.measures().lost, 0, "acknowledged records lost")
