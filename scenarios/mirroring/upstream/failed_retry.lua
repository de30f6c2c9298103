-- A long outage fails the partition, with ever longer backoffs, and the source's return ends them.
local sim = require "mirrorsim"
local faults = require "mirrorsim.faults"
local story = require "lib.story"

local a, b, mirror = story.pair()
story.write(a, "a", 1)
mirror:start()
mirror:await_caught_up()

local outage = sim.pick {
  function() return faults.crash(a) end,
  function() return faults.partition(a, b) end,
  function() return faults.partition(a:leader("orders", 0), b) end,
}()
mirror:await_state("FAILED", "5m")
sim.sleep "20m"
local row = mirror:describe { failed = true }[1]
sim.expect(row.retryAttempt >= 10, "attempts: " .. row.retryAttempt)
sim.expect(row.errorMessage:find "source" ~= nil, "the cause: " .. row.errorMessage)

outage:heal()
story.write(a, "b", 1)
mirror:await_caught_up "20s"
sim.expect_equal(story.values(b), "a1 b1", "the mirror's records")
