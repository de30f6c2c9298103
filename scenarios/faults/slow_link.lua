-- Latency, a narrow link and loss between a leader and its followers each delay writes.
local sim = require "mirrorsim"
local faults = require "mirrorsim.faults"
local loaded = require "lib.loaded"

local a = loaded.cluster()
local leader, followers = a:leader("orders", 0), a:followers("orders", 0)
local slow = faults.slow_link(leader, followers, { latency = "100ms" })
sim.expect(loaded.write_seconds(a) >= 0.2, "a write waits for a round trip")
sim.expect(slow:hits() > 0, "segments are slowed")
slow:heal()
sim.sleep "2s"
sim.expect(loaded.write_seconds(a) < 0.2, "a write is quick again")

slow = faults.slow_link(leader, followers, { bandwidth = "50KB/s" })
local began = sim.now()
a:produce("orders", 0, { { value = ("x"):rep(10000) } })
sim.expect(sim.now() - began >= 0.4, "two copies share the bandwidth")
slow:heal()
sim.sleep "2s"

faults.slow_link(leader, followers, { loss = 0.2 })
local slowest = 0
for _ = 1, 30 do
  slowest = math.max(slowest, loaded.write_seconds(a))
end
sim.expect(slowest >= 0.2, "a write waits for a retransmission")
loaded.expect_no_loss()
