-- A service that reads a transactional topic is stopped half way, and started on the mirror. With
-- MirrorMaker 2 its translated offset stayed behind. Here it resumes at exactly its next record.
-- https://github.com/apache/kafka/pull/13178
local sim = require "mirrorsim"
local story = require "lib.story"

local a, b, mirror = story.pair()
story.follow(mirror)
local shop = sim.producer {
  cluster = a, topic = "orders", rate = 20, transactional = { id = "shop", aborts = 0.3 },
}
local billing = sim.consumer_group("billing", {
  cluster = a, topic = "orders", isolation = "read_committed",
})
sim.await("work", function() return (a:committed("billing", "orders", 0) or 0) > 100 end)
billing:stop()
local next_offset = a:committed("billing", "orders", 0)
sim.sleep "3s"
shop:stop()
story.await_stable(a)
sim.expect(shop:transactions().aborted > 0, "some transactions were aborted")
sim.expect(next_offset < a:offsets("orders", 0).log_end - 10, "the service has records left")

mirror:await_caught_up()
mirror:stop()
sim.expect_equal(b:committed("billing", "orders", 0), next_offset, "the offset on B")
sim.consumer_group("billing", { cluster = b, topic = "orders", isolation = "read_committed" })
sim.await("the service", function() return b:committed("billing", "orders", 0) > next_offset end)
sim.settle()
local measures = sim.measures()
sim.expect_equal({ measures.reprocessed, measures.skipped, measures.lost }, { 0, 0, 0 },
  "records repeated, skipped and lost")
