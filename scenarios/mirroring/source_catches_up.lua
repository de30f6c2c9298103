-- The middle of a chain loses its tail in an unclean election and copies it again. The end of the
-- chain compares with it meanwhile, and must not take a log that is growing for one that differs.
local sim = require "mirrorsim"
local faults = require "mirrorsim.faults"
local story = require "lib.story"

local a = sim.cluster("A", { controllers = 1 })
local b = sim.cluster("B", {
  controllers = 1,
  config = { ["min.insync.replicas"] = 1, ["unclean.leader.election.enable"] = true },
})
local c = sim.cluster("C", { controllers = 1 })
sim.link(a, b, { latency = "100ms" })
sim.link(b, c, { latency = "200ms" })
a:create_topic("orders", { partitions = 1 })
story.write(a, "a", 2)
local into_b = b:create_mirror("a-to-b", { source = a, config = { ["fetch.max.bytes"] = 1 } })
local into_c = c:create_mirror("b-to-c", { source = b })
for _, mirror in ipairs { into_b, into_c } do
  mirror:start()
  mirror:await_caught_up()
end
local behind = b:followers("orders", 0)[1]
local others = { b:leader("orders", 0), b:followers("orders", 0)[2] }
local lag = faults.crash(behind)
story.write(a, "tail", 150)
into_b:await_caught_up()
into_c:await_caught_up()

faults.crash(others, { duration = "20s" })
lag:heal()
sim.await("an unclean leader", function() return b:leader("orders", 0) == behind end)
sim.await("C to find B behind", function()
  local message = into_c:describe()[1].errorMessage or ""
  return message:find "log ends at.* recover the mirror to drop all from offset %d+ on", message
end)
story.write(a, "last", 1)
into_b:await_caught_up "5m"
into_c:await_caught_up "5m"
sim.expect_same_log(a, c, "orders")
