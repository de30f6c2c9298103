-- A group reads on at a source that has replaced a mirrored record. The failed partition, paused or
-- not, takes no offset that would have the group skip the record that it keeps.
local sim = require "mirrorsim"
local loss = require "lib.loss"
local story = require "lib.story"

local a, b, mirror = loss.pair { ["mirror.metadata.refresh.interval.ms"] = "2s" }
story.write(a, "a", 1)
a:commit("billing", "orders", 0, 1)
story.follow(mirror)
sim.await("the first offset", function() return b:committed("billing", "orders", 0) == 1 end)

loss.replace_a_record(mirror, "b")
story.await_failure(mirror, "replaced")
a:commit("billing", "orders", 0, 2)
for _, command in ipairs { "describe", "pause", "resume", "stop" } do
  mirror[command](mirror)
  sim.sleep "8s"
  sim.expect_equal(b:committed("billing", "orders", 0), 1, "the offset after " .. command)
end
sim.expect_equal(story.values(b), "a1 doomed1", "the records")
