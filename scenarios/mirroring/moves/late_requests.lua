-- A request for a fence that arrives after its abort does not bring the fence back, and a release
-- that arrives after the next promotion does not lift that one's.
local sim = require "mirrorsim"
local faults = require "mirrorsim.faults"
local story = require "lib.story"

local a, _, mirror = story.pair { brokers = { 1, 1 } }
story.follow(mirror)

---Starts the command, and holds its step's request between the source's broker and controller.
---@return fun(text: string) # lets it through, and expects the command to fail with that text
local function stall(step, options)
  local held
  sim.on("promotion_step", { to = step }, function()
    held = faults.hold_message { api = "HoldTopics", from = a, to = a, count = 1 }
    return false
  end)
  local command = sim.spawn(pcall, mirror.promote, mirror, options)
  sim.await("the step", function() return held end)
  sim.sleep "100ms"
  return function(text)
    held:heal()
    local _, message = command:join()
    sim.expect(tostring(message):find(text, 1, true) ~= nil, tostring(message))
  end
end

local deliver = stall "FENCE"
mirror:promote { abort = true }
deliver "was aborted"
sim.expect_equal(a:holds(), {}, "the holds after a late fence")
story.write(a, "free", 1)

deliver = stall("LIFT", { abort = true })
mirror:promote()
deliver "has been renewed"
story.expect_refusal("has fenced it", function() story.write(a, "fenced", 1) end)
