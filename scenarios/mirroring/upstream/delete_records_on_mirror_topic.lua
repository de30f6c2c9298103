-- DeleteRecords is refused for a mirror topic, running or paused, until it has stopped.
-- Other topics are not affected.
local sim = require "mirrorsim"
local story = require "lib.story"

local a, b, mirror = story.pair { brokers = { 1, 3 } }
story.write(a, "a", 2)
story.follow(mirror)
b:create_topic("own", {})
b:produce("own", 0, { { value = "b" } })

local function change(topic)
  b:delete_records(topic, 0, 1)
end

change "own"
story.expect_refusal("POLICY_VIOLATION", function() change "orders" end)
mirror:pause()
story.expect_refusal("POLICY_VIOLATION", function() change "orders" end)
mirror:stop()
change "orders"
sim.expect_equal(story.values(b), "a2", "the records left")
