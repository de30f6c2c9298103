-- The end of a chain holds a record, on some seeds in an open transaction. Its source fails back
-- to a history without it, and deletes exactly up to where that log ends. Nothing can show the
-- change, and no marker will come. The record must go, and hold no reader up under any leader.
local sim = require "mirrorsim"
local faults = require "mirrorsim.faults"
local story = require "lib.story"

local a, b, forward = story.pair()
local c = story.cluster "C"
story.follow(forward)
local chained = story.follow(story.mirror(b, c))
forward:stop()
local is_open = sim.pick { true, false }
if is_open then story.begin(b, "open") else story.write(b, "plain", 1) end
chained:await_caught_up()
chained:pause()
local held = c:offsets("orders", 0)
sim.expect_equal(held.last_stable < held.log_end, is_open, "whether a transaction is open on C")

story.write(a, "gone", held.log_end)
story.write_at(a, "a", b:leader_epoch("orders", 0) + 1)
story.follow(forward)
a:delete_records("orders", 0, held.log_end)
sim.await("B to delete as much", function() return b:offsets("orders", 0).start == held.log_end end)

chained:resume()
chained:await_caught_up()
for _, replica in ipairs(c:followers("orders", 0)) do
  sim.expect_equal(story.committed_values(c), "a", "the committed records")
  story.await_isr(c)
  faults.elect(c, "orders", 0, { to = replica })
  chained:await_caught_up()
end
sim.expect_equal(story.committed_values(c), "a", "the committed records under the last leader")
