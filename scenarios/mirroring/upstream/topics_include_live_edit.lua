-- A wider topics.include starts more topics. A topic that topics.exclude comes to match is stopped,
-- with the source gone too, and stays stopped when the exclusion is lifted.
local sim = require "mirrorsim"
local faults = require "mirrorsim.faults"
local story = require "lib.story"
local sync = require "lib.sync"

local a, b, mirror = sync.pair({ ["topics.include"] = "orders" }, { "payments" })
story.write(a, "a", 2)
story.follow(mirror)
mirror:alter { config = { ["topics.include"] = "orders,payments" } }
sync.await_topics(b, "orders payments")

local outage = faults.power_loss(a)
mirror:alter { config = { ["topics.exclude"] = "ord.*" } }
sync.await_value("the state of orders", "STOPPED", function() return mirror:describe()[1].state end)
story.write(b, "b", 1)

outage:heal()
mirror:alter { delete = { "topics.exclude" } }
sync.await_value("the other state", "MIRRORING", function() return mirror:describe()[2].state end)
sync.let_refresh()
story.write(b, "c", 1)
sim.expect_equal(story.values(b), "a1 a2 b1 c1", "the stopped topic")
