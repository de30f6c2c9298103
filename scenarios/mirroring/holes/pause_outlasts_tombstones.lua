-- Hole 12: a pause outlasts delete.retention.ms. Upstream misses the tombstones, and deleted keys
-- survive, as they do with the bug mirror-misses-tombstones. Here the mirror fails before it goes
-- on, though its cluster has restarted meanwhile, and is copied afresh when it is recovered.
local sim = require "mirrorsim"
local faults = require "mirrorsim.faults"
local keyed = require "lib.keyed"
local story = require "lib.story"

local a, b, mirror = keyed.pair()
keyed.put(a, "kept=1 deleted=1")
story.follow(mirror)

-- Neither a long silence nor a short pause is a reason to fail.
sim.sleep "30s"
mirror:pause()
keyed.put(a, "kept=2")
mirror:resume()
mirror:await_caught_up()

mirror:pause()
keyed.put(a, "deleted= kept=3")
faults.restart(b)
keyed.await_records(a, "kept=3")
mirror:resume()
sim.await("the mirror to decide", function()
  local row = mirror:describe()[1]
  return row.state == "FAILED" or row.destinationOffset == 5
end)
sim.settle()
story.await_final_failure(mirror, "delete.retention.ms")
sim.expect_equal(keyed.state(b), { kept = "2", deleted = "1" }, "the table meanwhile")

mirror:recover()
mirror:await_caught_up()
sim.expect_equal(keyed.state(b), { kept = "3" }, "the table after the recovery")
sim.expect_equal(sim.measures().lost, 0, "records lost")
