-- An application follows four reversals, and neither loses nor repeats a record. Its topics gain a
-- partition and a sibling that the mirror has not yet found.
local sim = require "mirrorsim"
local story = require "lib.story"

local a, b, mirror = story.pair()
story.follow(mirror)
local producer = sim.producer { cluster = a, topic = "orders", rate = 20 }
a:add_partitions("orders", 2)
a:create_topic("order.lines", { partitions = 1 })
a:produce("order.lines", 0, { { value = "line" } })

for _ = 1, 4 do
  local from, to = mirror.source, mirror.cluster
  local billing = sim.consumer_group("billing", { cluster = from, topic = "orders" })
  sim.sleep "6s"
  billing:stop()
  local back = mirror:reverse()
  sim.expect_equal({ back.name, back.source, back.cluster }, { "a-to-b", to, from }, "the way back")
  producer:move_to(to)
  mirror = back
end
sim.consumer_group("billing", { cluster = a, topic = "orders" })
sim.settle()
sim.expect_same_log(a, b, "orders")
sim.expect_equal(#b:read("order.lines", 0), 1, "records of the late topic")
local measures = sim.measures()
sim.expect_equal({ measures.lost, measures.skipped, measures.reprocessed }, { 0, 0, 0 },
  "records lost, skipped and repeated")
