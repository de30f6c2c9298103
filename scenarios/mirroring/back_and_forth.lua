-- The topic's home moves four times while every kind of fault hits both clusters, so that starts,
-- cuts and stops are interrupted at random.
local sim = require "mirrorsim"
local faults = require "mirrorsim.faults"
local story = require "lib.story"

local a, b, forward = story.pair { partitions = 2, config = { ["log.segment.bytes"] = "8KiB" } }
local mirrors = { [b] = forward, [a] = a:create_mirror("b-to-a", { source = b }) }
local shop = sim.producer { cluster = a, topic = "orders", rate = 30, compression = "lz4" }
local billing = sim.consumer_group("billing", { cluster = a, topic = "orders", members = 2 })
local stops = story.record("partition_access", { to = "writable" })

local home, away = a, b
for _ = 1, 4 do
  local chaos = faults.chaos { intensity = sim.pick { 0.3, 0.6 } }
  mirrors[away]:start()
  sim.sleep(sim.random("0s", "40s"))
  mirrors[away]:stop()
  chaos:heal()
  home, away = away, home
  shop:move_to(home)
  billing:move_to(home)
  sim.sleep(sim.random("0s", "15s"))
end

shop:stop()
mirrors[away]:start()
mirrors[away]:await_caught_up "5m"
sim.expect_same_log(a, b, "orders")
sim.expect(#stops >= 8, "each partition stopped four times")
