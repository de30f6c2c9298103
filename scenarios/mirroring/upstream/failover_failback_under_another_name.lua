-- Mirrors are matched by their source, not by name. After a failover and a failback, a new mirror
-- takes the topic over from the old one, and nothing that both clusters hold is cut.
local sim = require "mirrorsim"
local story = require "lib.story"

local a, b, first = story.pair()
story.write(a, "a", 2)
story.follow(first):stop()
story.write(b, "b", 1)

local cuts = story.record("log_cut", {})
local back = story.follow(a:create_mirror("any-name", { source = b }))
back:stop()
story.write(a, "c", 1)
story.follow(b:create_mirror("second", { source = a }))

sim.expect_same_log(a, b, "orders")
sim.expect_equal(story.values(b), "a1 a2 b1 c1", "the records")
sim.expect(#cuts >= 6, "both logs were aligned")
for _, cut in ipairs(cuts) do
  sim.expect_equal(cut.offset, cut.previous, "the log's end after a cut")
end
sim.expect_equal(first:describe(), {}, "the partitions that are left to the first mirror")
