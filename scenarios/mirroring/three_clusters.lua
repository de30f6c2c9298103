-- Under unending chaos, an operator keeps rearranging three clusters: fails over, restarts a
-- mirror, chains it behind the other, or deletes its copy and begins afresh.
local sim = require "mirrorsim"
local faults = require "mirrorsim.faults"

local config = {
  ["mirror.metadata.refresh.interval.ms"] = "10s",
  ["metadata.log.max.record.bytes.between.snapshots"] = 2000,
}
local clusters, mirrors = {}, {}
for i, name in ipairs { "A", "B", "C" } do
  clusters[i], mirrors[i] = sim.cluster(name, { config = config }), {}
end
for to = 1, 3 do
  for _, from in ipairs { to % 3 + 1, (to + 1) % 3 + 1 } do
    mirrors[to][from] = clusters[to]:create_mirror("from-" .. from, { source = clusters[from] })
  end
end
local home, source_of = 1, { [2] = 1, [3] = 1 }
clusters[home]:create_topic("orders", { partitions = 2 })
mirrors[2][1]:start()
mirrors[3][1]:start()
local shop = sim.producer { cluster = clusters[home], topic = "orders", rate = 20 }
local billing = sim.consumer_group("billing", { cluster = clusters[home], topic = "orders" })

-- A cluster can be out of reach for longer than one call tries.
local function insist(call, ...)
  for _ = 1, 20 do
    if pcall(call, ...) then return end
    sim.sleep "5s"
  end
  call(...)
end

local function start(to, from)
  insist(mirrors[to][from].start, mirrors[to][from])
  source_of[to] = from
end

faults.chaos { only = { "crash", "partition", "isolate", "power_loss" } }
for _ = 1, 6 do
  sim.sleep(sim.random("10ms", sim.pick { "100ms", "2s", "20s" }))
  local chosen = sim.pick { home % 3 + 1, (home + 1) % 3 + 1 }
  local other, mirror = 6 - chosen - home, mirrors[chosen][source_of[chosen]]
  insist(mirror.stop, mirror)
  local action = sim.pick { "fail over", "restart", "chain", "delete" }
  sim.note(action .. " " .. clusters[chosen].name)
  if action == "fail over" then
    shop:move_to(clusters[chosen])
    billing:move_to(clusters[chosen])
    sim.sleep(sim.random("10ms", "3s"))
    start(home, chosen)
    home, source_of[chosen] = chosen, nil
  else
    if action == "delete" then insist(clusters[chosen].delete_topic, clusters[chosen], "orders") end
    start(chosen, action == "chain" and source_of[other] ~= chosen and other or home)
  end
end
faults.heal()
sim.await("an acknowledgement", function() return sim.measures().acked > 0 end, "5m")
