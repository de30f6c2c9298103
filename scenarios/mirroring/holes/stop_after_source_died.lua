-- The source dies, and the partition fails until its attempts are used up. The operator fails over
-- with one stop, which upstream would refuse for a FAILED partition.
local sim = require "mirrorsim"
local faults = require "mirrorsim.faults"
local story = require "lib.story"

local a, b, mirror = story.pair { config = { ["mirror.failed.retry.max.attempts"] = 3 } }
story.write(a, "a", 2)
story.follow(mirror)
faults.power_loss(a)
sim.await("the last attempt", function() return mirror:describe()[1].retryAttempt == 3 end, "10m")
sim.sleep "2m"
local row = mirror:describe()[1]
sim.expect_equal({ row.state, row.retryAttempt }, { "FAILED", 3 }, "the partition has given up")

local began = sim.now()
sim.expect_equal(mirror:stop(), { "orders" }, "the topics stopped")
sim.expect(sim.now() - began < 5, "the stop did not wait for the source")
story.write(b, "b", 1)
sim.expect_equal(story.values(b), "a1 a2 b1", "the records")
