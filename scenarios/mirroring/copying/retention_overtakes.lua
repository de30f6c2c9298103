-- The source deletes records before they are copied. The mirror goes on at the source's start, on a
-- replica that was down too, and names what it missed under any leader. The destination's own,
-- shorter default retention takes nothing that the source still has.
local sim = require "mirrorsim"
local faults = require "mirrorsim.faults"
local story = require "lib.story"

local a = story.cluster "A"
local b = story.cluster("B", {
  config = { ["log.retention.ms"] = "5s", ["log.retention.check.interval.ms"] = "1s" },
})
a:create_topic "orders"
story.write(a, "gone", 1)
a:delete_records("orders", 0)
story.write(a, "a", 2)
local mirror = story.follow(story.mirror(a, b))
sim.sleep "10s"
sim.expect_equal(story.values(b), "a1 a2", "the records after the destination's retention time")
sim.expect_equal(mirror:describe()[1].missedFirstOffset, nil, "what was gone before the start")

local absent = b:followers("orders", 0)[1]
local absence = faults.crash(absent)
mirror:pause()
story.write(a, "b", 4)
a:delete_records("orders", 0, 6)
mirror:resume()
mirror:await_caught_up()
absence:heal()
story.expect_replicas(b, story.log(a))
faults.elect(b, "orders", 0, { to = absent })
mirror:await_caught_up()
local row = mirror:describe()[1]
sim.expect_equal({ row.missedFirstOffset, row.missedLastOffset }, { 3, 5 }, "the missed range")
sim.expect_equal(story.values(b), "b4", "the records")
