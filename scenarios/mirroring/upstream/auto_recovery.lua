-- Retries back off exponentially. Within their limit the partition recovers by itself, and its next
-- failure counts from the start again.
local sim = require "mirrorsim"
local faults = require "mirrorsim.faults"
local story = require "lib.story"

local a, b, mirror = story.pair {
  brokers = { 1, 3 },
  config = {
    ["mirror.failed.retry.max.attempts"] = 8, ["mirror.failed.retry.initial.backoff.ms"] = "1s",
  },
}
story.follow(mirror)

local function await_attempt(attempt)
  sim.await("attempt " .. attempt, function()
    return mirror:describe()[1].retryAttempt >= attempt
  end)
  return sim.now()
end

for _, prefix in ipairs { "a", "b" } do
  local outage = faults.crash(a)
  local second, third, fifth, sixth =
    await_attempt(2), await_attempt(3), await_attempt(5), await_attempt(6)
  sim.expect(sixth - fifth > 2 * (third - second), "the backoff grows")
  outage:heal()
  story.write(a, prefix, 1)
  mirror:await_caught_up()
end
sim.expect_equal(story.values(b), "a1 b1", "the records")
