-- A paused topic stays readable and read-only, and copies neither records nor group offsets, also
-- under another leader. On resume it catches up. Pausing the whole mirror holds discovery too.
local sim = require "mirrorsim"
local faults = require "mirrorsim.faults"
local story = require "lib.story"

local a, b, mirror = story.pair { config = { ["mirror.metadata.refresh.interval.ms"] = "2s" } }
a:create_topic("other", {})
story.write(a, "a", 2)
story.follow(mirror)

sim.expect_equal(mirror:pause { topics = "orders" }, { "orders" }, "the topics paused")
story.write(a, "later", 2)
a:commit("billing", "orders", 0, 4)
a:produce("other", 0, { { value = "flows" } })
faults.crash(b:leader("orders", 0), { duration = "12s" })
sim.sleep "20s"
sim.expect_equal(story.values(b), "a1 a2", "the paused topic")
sim.expect_equal(b:committed("billing", "orders", 0), nil, "the group's offset")
sim.expect_equal(#b:read("other", 0), 1, "records of the topic that was not paused")
sim.expect_equal(mirror:describe()[1].state, "PAUSED", "the state under another leader")
story.expect_refusal("POLICY_VIOLATION", function() story.write(b, "b", 1) end)
story.expect_refusal("Resume it", function() mirror:start { topics = "orders" } end)

sim.phase "The whole mirror"
sim.expect_equal(mirror:pause(), { "orders", "other" }, "the topics paused")
a:create_topic("new", {})
sim.sleep "8s"
sim.expect_equal(b:topics(), { "orders", "other" }, "the topics during the pause")

sim.expect_equal(mirror:resume(), { "orders", "other" }, "the topics resumed")
mirror:await_caught_up()
sim.expect_equal(story.values(b), "a1 a2 later1 later2", "the resumed topic")
sim.await("the group's offset", function() return b:committed("billing", "orders", 0) == 4 end)
sim.await("discovery", function() return #b:topics() == 3 end)

sim.phase "A stop needs no resume, and a stopped topic takes none"
mirror:pause()
mirror:stop()
story.write(b, "b", 1)
story.expect_refusal("is stopped", function() mirror:resume { topics = "orders" } end)
story.expect_refusal("matches", function() mirror:pause { topics = "typo" } end)
