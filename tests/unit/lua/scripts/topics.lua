local sim = require "mirrorsim"
local faults = require "mirrorsim.faults"
local refused = require "refused"

local a = sim.cluster("A", { brokers = 4, racks = 2, config = { ["num.partitions"] = 2 } })
a:create_topic("plain")
a:create_topic("placed", {
  assignment = { { 4, a:broker(2) }, { 1, 3 } },
  config = { ["min.insync.replicas"] = 1, ["segment.bytes"] = "1MiB", ["segment.ms"] = "1h" },
})
sim.expect_equal(a:topics(), { "placed", "plain" })
sim.expect_equal(#a:isr("plain", 1), 3)
sim.expect_equal(a:leader("placed", 0), a:brokers()[4])
sim.expect_equal(a:followers("placed", 0), { a:broker(2) })
sim.expect_equal(a:leader_epoch("placed", 0), 0)
sim.expect_equal(a:controllers(), { a:broker(1), a:broker(2), a:broker(3) })
sim.expect(a:controller().id <= 3 and a:controller().cluster == a, "a voter is active")

local config = a:topic_config "placed"
sim.expect_equal({ config["segment.bytes"], config["segment.ms"] }, { "1048576", "3600000" })
sim.expect_equal(a:topic_config("plain")["min.insync.replicas"], "2")

local before = sim.now()
refused("INVALID_REPLICATION_FACTOR", a, "create_topic", "wide", { replicas = 5 })
refused("INVALID_CONFIG", a, "create_topic", "odd", { config = { colour = "red" } })
refused("INVALID_TOPIC_EXCEPTION", a, "create_topic", "no spaces")
refused("does not fit", a, "create_topic", "t", { partitions = 2, assignment = { { 1 } } })
refused("INVALID_PARTITIONS", a, "add_partitions", "plain", 2)
refused("has no topic 'plan'; did you mean 'plain'?", a, "delete_topic", "plan")
refused("has partitions 0 to 1, and no 2", a, "leader", "plain", 2)
refused("its id from 1 to 4, not 5", a, "broker", 5)
sim.expect(sim.now() - before < 2, "final errors are not retried")

a:add_partitions("plain", 3)
sim.expect(a:leader("plain", 2), "the added partition has a leader")
a:delete_topic "plain"
sim.expect_equal(a:topics(), { "placed" })

faults.crash(a:broker(4))
sim.await("an election", function() return a:leader("placed", 0) == a:broker(2) end)
sim.expect_equal(a:isr("placed", 0), { a:broker(2) })
sim.expect(a:leader_epoch("placed", 0) > 0, "the epoch rose")

-- Every broker dies as the change is committed, so its reply is lost and the request repeated.
local function lose_reply_at(event)
  sim.on(event, function()
    faults.crash(a, { duration = "1s" })
    return false
  end)
end
faults.heal()
lose_reply_at "topic_created"
a:create_topic("twice", { partitions = 1 })
lose_reply_at "topic_deleted"
a:delete_topic "twice"
sim.expect_equal(a:topics(), { "placed" })
