-- Deleting a mirror tombstones the states of its partitions and no others, even if their
-- coordinator is lost at that moment.
local sim = require "mirrorsim"
local faults = require "mirrorsim.faults"
local story = require "lib.story"

local a, b, mirror = story.pair {
  partitions = 3, config = { ["mirror.state.topic.num.partitions"] = 1 },
}
a:create_topic("other", {})
local kept = b:create_mirror("kept", { source = a })
kept:start { topics = "other" }
mirror:start { topics = "orders" }
kept:await_caught_up()
mirror:await_caught_up()
mirror:stop()

local function count_states()
  local states, count = {}, 0
  for _, record in ipairs(b:read("__mirror_state", 0)) do
    states[record.key] = record.value
  end
  for _ in pairs(states) do
    count = count + 1
  end
  return count
end

sim.expect_equal(count_states(), 4, "stored states")
sim.spawn(function()
  sim.sleep(sim.random("100us", "10ms"))
  faults.power_loss(b:leader("__mirror_state", 0), { duration = "15s" })
end)
mirror:delete()
sim.await("three tombstones", function() return count_states() == 1 end)
kept:await_state "MIRRORING"
