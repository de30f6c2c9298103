local sim = require "mirrorsim"
local faults = require "mirrorsim.faults"
local refused = require "refused"

local a, b = sim.cluster "A", sim.cluster "B"
sim.link(a, b, { latency = "50ms", jitter = "1ms", bandwidth = "100Mbit/s" })
for _, topic in ipairs { "aa", "aaa", "b", "c" } do
  a:create_topic(topic)
  a:produce(topic, 0, { { value = topic } })
end

local mirror = b:create_mirror("m", { source = a })
refused("CLUSTER_MIRROR_ALREADY_EXISTS", b, "create_mirror", "m", { source = a })
refused("unknown option 'topic'; did you mean 'topics'?", mirror, "start", { topic = "b" })
refused("did you mean 'MIRRORING'?", mirror, "await_state", "mirroring")
sim.expect_equal(b:topics(), {})

sim.expect_equal(mirror:start { topics = "a{2,3}, b", exclude = { "aaa" } }, { "aa", "b" })
sim.expect_equal(b:topics(), { "aa", "b" })
mirror:await_state "MIRRORING"
mirror:await_caught_up()
sim.expect_same_log(a, b, "b")
sim.expect_equal({ b:mirrors()[1].mirror, b:mirrors()[1].topics }, { "m", { "aa", "b" } })
sim.expect_equal(mirror:describe()[2], {
  mirror = "m", topic = "b", partition = 0, state = "MIRRORING", retryAttempt = 0,
  sourceOffset = 1, destinationOffset = 1, lag = 0,
})
sim.expect_equal(mirror:describe { failed = true }, {})
refused("POLICY_VIOLATION", b, "produce", "b", 0, { { value = "early" } })

sim.expect_equal(mirror:stop { topics = "b" }, { "b" })
b:produce("b", 0, { { value = "after" } })
local records = b:read("b", 0)
sim.expect_equal({ #records, records[2].value }, { 2, "after" }, "the reset marker is not shown")
sim.expect_equal(mirror:describe()[1].state, "MIRRORING")
mirror:stop()
mirror:await_state("STOPPED", "10s")

-- A destination whose last broker comes late is waited for.
local c = sim.cluster "C"
faults.crash(c:broker(3), { duration = "10s" })
c:create_mirror("m", { source = a }):start { topics = "c" }
sim.expect_equal(#c:followers("c", 0), 2)
