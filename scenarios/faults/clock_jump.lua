-- The wall clock of a leader jumps both ways, so that records of the true time seem out of range.
local sim = require "mirrorsim"
local faults = require "mirrorsim.faults"
local loaded = require "lib.loaded"

local a = loaded.cluster()
local limits = { ["30m"] = "before", ["-30m"] = "after" }
for _, step in ipairs { "30m", "-30m" } do
  local topic = limits[step]
  a:create_topic(topic, { config = { ["message.timestamp." .. topic .. ".max.ms"] = "29m" } })
  local function write() a:produce(topic, 0, { { value = "now" } }) end
  local jump = faults.clock_jump(a:leader(topic, 0), step)
  sim.sleep "3s"
  local _, refusal = pcall(write)
  sim.expect(tostring(refusal):find "INVALID_TIMESTAMP", "a refusal, not " .. tostring(refusal))
  jump:heal()
  write()
end
loaded.expect_no_loss()
