-- A topic that is deleted at the source and created again is another topic. The mirror fails for
-- good and keeps what it has.
local sim = require "mirrorsim"
local faults = require "mirrorsim.faults"
local story = require "lib.story"

local a, b, mirror = story.pair()
story.write(a, "old", 2)
mirror:start()
mirror:await_caught_up()
local split = faults.partition(a, b)
a:delete_topic("orders")
a:create_topic("orders", {})
story.write(a, "new", 4)
split:heal()

sim.await("a failure for good", function() return mirror:describe()[1].retryAttempt == -1 end, "5m")
sim.expect(mirror:describe()[1].errorMessage:find "created again" ~= nil, "the cause is named")
sim.expect_equal(story.values(b), "old1 old2", "the mirror's records")
mirror:stop()
