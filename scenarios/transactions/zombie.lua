-- A second producer takes over a transactional id. The first one's transaction is aborted, and it
-- can neither write nor commit, also after the coordinator has changed.
local faults = require "mirrorsim.faults"
local sim = require "mirrorsim"
local story = require "lib.story"

local a = story.cluster()
a:create_topic("refunds", { partitions = 1 })
for flow = 1, 2 do
  local zombie = a:transaction("shop", { flow = flow })
  story.write(zombie, "zombie")
  zombie:send_offsets("billing", "orders", 0, 1)
  local successor = a:transaction("shop", { flow = sim.pick { 1, 2 } })
  sim.expect_equal(successor.producer_id, zombie.producer_id, "the producer id")
  sim.expect(successor.producer_epoch > zombie.producer_epoch, "the epoch rose")
  story.await_stable(a)
  faults.crash(a:leader(story.STATE_TOPIC, 0), { duration = "5s" })
  story.write(successor, "successor")

  local record = { { value = "zombie" } }
  story.expect_refusal("INVALID_PRODUCER_EPOCH", zombie.produce, zombie, "orders", 0, record)
  story.expect_refusal(flow == 1 and "PRODUCER_FENCED" or "INVALID_PRODUCER_EPOCH",
    zombie.produce, zombie, "refunds", 0, record)
  story.expect_refusal("INVALID_PRODUCER_EPOCH",
    zombie.send_offsets, zombie, "billing", "orders", 0, 2)
  story.expect_refusal("PRODUCER_FENCED", zombie.commit, zombie)
  successor:commit()
  story.await_whole(a)
end
story.expect_outcome(a, { "successor", "successor" })
sim.expect_equal(a:read("refunds", 0), {}, "what the zombies wrote to another topic")
sim.expect_equal(a:committed("billing", "orders", 0), nil, "the zombies' offset")
