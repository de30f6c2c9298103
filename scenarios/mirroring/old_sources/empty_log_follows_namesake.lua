-- With no id and nothing to compare, a mirror goes on with the topic that now has the name. A
-- partition that holds records of the earlier one fails, and keeps them.
local sim = require "mirrorsim"
local story = require "lib.story"

local a, b, mirror = story.pair { version = "2.1", brokers = { 1, 1 }, partitions = 2 }
a:produce("orders", 1, { { value = "old" } })
story.follow(mirror)
a:delete_topic "orders"
a:create_topic("orders", { partitions = 3 })
for partition = 0, 2 do
  a:produce("orders", partition, { { value = "new" }, { value = "newer" } })
end
sim.await("the added partition", function() return b:partition_count "orders" == 3 end)
sim.settle()
sim.expect_equal(story.values(b), "new newer")
sim.expect_equal(#b:read("orders", 2), 2, "the records of the added partition")
sim.expect_equal(b:read("orders", 1)[1].value, "old")
sim.expect_equal(story.await_failure(mirror, "created again").partition, 1)
