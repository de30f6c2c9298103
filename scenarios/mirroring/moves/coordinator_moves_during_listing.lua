-- A group's coordinator moves while the promotion lists the groups: the new one answers before it
-- has taken over, and the old one after. The group's offset must be copied all the same.
local sim = require "mirrorsim"
local faults = require "mirrorsim.faults"
local story = require "lib.story"

local a, b, mirror = story.pair { config = { ["offsets.topic.num.partitions"] = 1 } }
story.write(a, "first", 1)
story.follow(mirror)
a:commit("billing", "orders", 0, 1)
local has_moved = false
sim.on("promotion_step", { to = "OFFSETS" }, function()
  if has_moved then return false end
  has_moved = true
  local held = faults.hold_message { api = "ListGroups", from = b, to = a:coordinator "billing" }
  sim.sleep "500ms"
  faults.elect(a, "__consumer_offsets", 0)
  held:heal()
end)
mirror:promote()
sim.expect_equal(b:committed("billing", "orders", 0), 1, "the group's offset on B")
