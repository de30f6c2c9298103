-- Ten times in a row, A is lost with a record that B lacks, B takes over, and the topic moves back.
-- Each failback cuts that one record, and a group that moves along skips nothing.
local sim = require "mirrorsim"
local faults = require "mirrorsim.faults"
local story = require "lib.story"

local a, b, forward = story.pair()
local back = story.mirror(b, a)
local billing = sim.consumer_group("billing", { cluster = a, topic = "orders" })
local kept = {}

local function write(cluster, value)
  story.write(cluster, value, 1)
  table.insert(kept, value .. 1)
end

for round = 1, 10 do
  sim.phase("Round " .. round)
  write(a, "a" .. round .. ".")
  story.follow(forward)
  local split = faults.partition(a, b)
  story.write(a, "lost", 1)
  local lost_at = a:offsets("orders", 0).log_end - 1
  local outage = faults.crash(a)
  forward:stop()
  billing:move_to(b)
  write(b, "b" .. round .. ".")

  split:heal()
  outage:heal()
  local cuts = story.record("cut_recorded", { cluster = a })
  story.follow(back):stop()
  sim.expect_equal(cuts[1].offset, lost_at, "the failback's cut")
  billing:move_to(a)
  story.await_isr(a)
end

story.follow(forward)
sim.settle()
sim.expect_equal(story.values(a), table.concat(kept, " "), "the records")
sim.expect_same_log(a, b, "orders")
sim.expect_equal({ sim.measures().lost, sim.measures().skipped }, { 10, 0 }, "lost and skipped")
