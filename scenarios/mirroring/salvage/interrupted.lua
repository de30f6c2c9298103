-- Brokers go down at each step of a cut over several segments, or find their disk full.
local sim = require "mirrorsim"
local faults = require "mirrorsim.faults"
local salvage = require "lib.salvage"
local story = require "lib.story"

local a, b, mirror = story.pair { brokers = { 1, 3 }, topic_config = { ["segment.bytes"] = 200 } }
story.write(a, "shared", 3)
story.follow(mirror)
-- No power loss can then take the records before the cut does.
b:alter_topic("orders", { ["flush.messages"] = 1 })

local expected = {}
for round, step in ipairs { "cut_recorded", "log_salvaged", "log_cut" } do
  for _, fault in ipairs { "crash", "power_loss", "disk_full" } do
    sim.phase(("%s at %s"):format(fault, step))
    mirror:stop()
    story.await_isr(b)
    local prefix = fault:sub(1, 1) .. round .. "-"
    story.write(b, prefix, 5)
    table.insert(expected, (("@1 @2 @3 @4 @5"):gsub("@", prefix)))
    local was_hit = false
    sim.on(step, { cluster = b, topic = "orders" }, function(event)
      local one = step == "cut_recorded" and b:leader("orders", 0) or event.node
      faults[fault](sim.pick { one, b:brokers() }, { duration = sim.pick { "200ms", "12s" } })
      was_hit = true
      return false
    end)
    story.follow(mirror)
    sim.expect(was_hit, "the step was taken")
    story.expect_replicas(b, story.log(a))
    salvage.expect(mirror, expected)
  end
end
