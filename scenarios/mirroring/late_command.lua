-- A start is stalled on its way to an isolated broker, and succeeds through another. It arrives
-- after the operator has stopped the mirror again, and must not cut what was written since.
local sim = require "mirrorsim"
local faults = require "mirrorsim.faults"
local story = require "lib.story"

local a, b, mirror = story.pair()
story.write(a, "a", 1)
mirror:start()
mirror:await_caught_up()
mirror:stop()

local was_stalled = false
for _, broker in ipairs(b:brokers()) do
  local outage = faults.isolate(broker)
  local began = sim.now()
  mirror:start()
  was_stalled = was_stalled or sim.now() - began > 15
  mirror:await_caught_up()
  mirror:stop()
  story.write(b, "b", 1)
  outage:heal()
  sim.sleep "30s"
  sim.expect_equal(mirror:describe()[1].state, "STOPPED", "the state after healing")
  sim.expect_equal(story.values(b), "a1 b1", "the records after healing")
end
sim.expect(was_stalled, "a start was stalled")
