-- A lookup by time in a log that has left the cache waits for the disk, and the broker serves
-- others meanwhile. Whatever happens to the partition during the wait, the answer is right.
local sim = require "mirrorsim"
local faults = require "mirrorsim.faults"

local RECORDS, WANTED = 12, 8
local a = sim.cluster("A", { brokers = 3 })
a:create_topic("old", { replicas = 3, config = { ["segment.bytes"] = 1024 } })
for _ = 1, RECORDS do
  a:produce("old", 0, { { value = ("x"):rep(200) } })
  sim.sleep "1s"
end
local timestamp = a:read("old", 0, { timestamps = true })[WANTED + 1].timestamp

local MEANWHILE = {
  function() a:delete_records("old", 0, WANTED - 1) end,
  function(leader) faults.crash(leader, { duration = "1s" }) end,
  function(leader) a:reassign("old", 0, { leader.id % 3 + 1 }) end,
}
for _, happen in ipairs(MEANWHILE) do
  sim.sleep "3m"
  local leader = a:leader("old", 0)
  local slowness = faults.slow_disk(leader, { latency = "1s" })
  local is_answered = false
  local lookup = sim.spawn(function()
    local offset = a:offset_at("old", 0, timestamp)
    is_answered = true
    return offset
  end)
  sim.sleep "100ms"
  sim.expect_equal(a:offsets("old", 0).high_watermark, RECORDS, "the end, which needs no disk")
  sim.expect(not is_answered, "the lookup waits for the disk")
  happen(leader)
  sim.expect_equal(lookup:join(), WANTED, "the offset at that time")
  slowness:heal()
end
