-- With a backlog, the mirror asks for the next response before it appends the last. Faults, a pause
-- and new epochs come in between, and still no record is skipped.
local sim = require "mirrorsim"
local faults = require "mirrorsim.faults"
local story = require "lib.story"

local a, b, mirror =
  story.pair { partitions = 3, mirror_config = { ["fetch.max.bytes"] = 300000 } }
sim.link(a, b, { bandwidth = "1MB/s", latency = "20ms" })
local producer = sim.producer { cluster = a, topic = "orders", rate = 60, size = 20000 }
local function write_in_new_epochs()
  for _ = 1, 3 do
    local partition = sim.random(0, 2)
    a:bump_epoch("orders", partition, a:leader_epoch("orders", partition) + 30)
    sim.sleep "1s"
  end
end

write_in_new_epochs()
mirror:start()
write_in_new_epochs()
mirror:pause()
sim.sleep(sim.random("1ms", "1s"))
mirror:resume()
producer:stop()
for _ = 1, 3 do
  local cluster = sim.pick { a, b }
  local fault = faults.crash(sim.pick(cluster:replicas("orders", 0)))
  sim.sleep(sim.random("100ms", "2s"))
  fault:heal()
  sim.sleep(sim.random("100ms", "2s"))
end
mirror:await_caught_up "5m"
sim.expect_same_log(a, b, "orders")
