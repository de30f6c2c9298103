-- The lag is known as soon as a partition is MIRRORING, though its first fetch waits for records.
local sim = require "mirrorsim"
local story = require "lib.story"

local a, _, mirror = story.pair {
  brokers = { 1, 1 }, partitions = 2, mirror_config = { ["fetch.wait.max.ms"] = 20000 },
}
mirror:start()
local function expect_lags()
  local rows = sim.await("MIRRORING", function()
    local rows = mirror:describe()
    return #rows == 2 and rows[1].state == "MIRRORING" and rows[2].state == "MIRRORING" and rows
  end, "10s")
  sim.expect_equal({ rows[1].lag, rows[2].lag }, { 0, 0 }, "the lags")
end
expect_lags()

sim.phase "Started again, with records on both sides"
story.write(a, "a", 2)
mirror:await_caught_up "5m"
mirror:stop()
mirror:start()
expect_lags()
