local sim = require "mirrorsim"
local faults = require "mirrorsim.faults"
local refused = require "refused"

local a = sim.cluster("A", { brokers = 3, controllers = 1 })
a:create_topic("t", { partitions = 2 })

sim.expect_equal(a:read("t", 0), {})
sim.expect_equal(a:produce("t", 0, { { key = "k", value = "a\0b" }, { value = "" } }), 0)
sim.expect_equal(a:produce("t", 0, { { key = "gone" } }, { compression = "zstd" }), 2)
local written = {
  { offset = 0, key = "k", value = "a\0b", epoch = 0 },
  { offset = 1, value = "", epoch = 0 },
  { offset = 2, key = "gone", epoch = 0 },
}
sim.expect_equal(a:read("t", 0), written)
sim.expect_equal(a:read("t", 0, { isolation = "read_committed" }), written)
sim.expect_equal(a:read("t", 0, { replica = a:followers("t", 0)[1] }), written)
sim.expect_equal(sim.measures().acked, 3, "the checkers know of the script's records")

-- Without its followers the leader takes records but commits none.
local cut = faults.partition(a:leader("t", 0), a:followers("t", 0))
sim.expect_equal(a:produce("t", 0, { { value = "tail" } }, { acks = 1 }), 3)
sim.expect_equal(a:offsets("t", 0), { start = 0, last_stable = 3, high_watermark = 3, log_end = 4 })
sim.expect_equal(#a:read("t", 0), 3)
sim.expect_equal(#a:read("t", 0, { replica = a:leader("t", 0).id }), 4)
refused("REQUEST_TIMED_OUT", a, "produce", "t", 0, { { value = "late" } }, { timeout = "1s" })
cut:heal()

sim.expect_equal(a:produce("t", 1, { { value = "unanswered" } }, { acks = 0 }), nil)
sim.await("the record", function() return #a:read("t", 1) == 1 end)

-- The leader dies once the batch is committed, and before it can say so.
sim.on("high_watermark", { topic = "t", partition = 1, offset = 2 }, function(event)
  faults.crash(event.node, { duration = "20s" })
  return false
end)
sim.expect_equal(a:produce("t", 1, { { value = "once" } }), 1)
sim.expect_equal(#a:read("t", 1), 2, "the retry is no duplicate")
faults.heal()

refused("MESSAGE_TOO_LARGE", a, "produce", "t", 0, { { value = ("x"):rep(1100000) } })
refused("unknown option 'val'; did you mean 'value'?", a, "produce", "t", 0, { { val = "x" } })
refused("must be a record with named fields", a, "produce", "t", 0, { { "k", "v" } })
refused("must not be empty", a, "produce", "t", 0, {})

sim.expect_equal(a:committed("g", "t", 0), nil)
a:commit("g", "t", 0, 2)
local coordinator = a:coordinator "g"
faults.crash(coordinator)
sim.expect_equal(a:committed("g", "t", 0), 2)
sim.expect(a:coordinator "g" ~= coordinator, "another broker coordinates")
