-- A compression.type that the source gains later is copied, and acts here after the stop.
local sim = require "mirrorsim"
local story = require "lib.story"

local a, b, mirror = story.pair { config = { ["mirror.metadata.refresh.interval.ms"] = "1s" } }
story.follow(mirror)
a:alter_topic("orders", { ["compression.type"] = "snappy" })
sim.await("the codec", function()
  return b:topic_config("orders")["compression.type"] == "snappy"
end)
mirror:stop()
story.write(b, "b", 1)
sim.expect_equal(story.values(b), "b1")
