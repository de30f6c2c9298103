-- One of two topics is deleted at the source. Its partitions fail and keep their records, the other
-- topic goes on, and a stop makes the orphan writable.
local sim = require "mirrorsim"
local story = require "lib.story"

local a, b, mirror = story.pair { config = { ["mirror.metadata.refresh.interval.ms"] = "5s" } }
a:create_topic "payments"
story.write(a, "a", 3)
story.follow(mirror)

a:delete_topic "orders"
local row = story.await_final_failure(mirror, "The source has no topic orders")
sim.expect_equal({ row.topic, #mirror:describe { failed = true } }, { "orders", 1 }, "what failed")
sim.expect_equal(story.values(b), "a1 a2 a3", "the records kept")
a:produce("payments", 0, { { value = "paid" } })
sim.await("the other topic to be copied", function() return #b:read("payments", 0) == 1 end)

mirror:stop { topics = "orders" }
story.write(b, "b", 1)
sim.expect_equal(story.values(b), "a1 a2 a3 b1", "the records after the stop")
