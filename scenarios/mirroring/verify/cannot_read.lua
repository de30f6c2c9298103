-- What cannot be read is UNKNOWN, with the cause, and SAME again once it can.
local sim = require "mirrorsim"
local faults = require "mirrorsim.faults"
local story = require "lib.story"
local verdicts = require "lib.verdicts"

local a, b, mirror = story.pair { brokers = { 1, 1 } }
story.write(a, "a", 8)
story.follow(mirror)
mirror:pause()
local SOON = { timeout = "5s" }

local split = faults.partition(a, b)
verdicts.expect(mirror, "UNKNOWN -1..-1", "The source does not answer", SOON)
split:heal()
verdicts.expect(mirror, "SAME 0..8")

-- Each is its partition's only copy, so its broker stays up.
for _, cluster in ipairs { a, b } do
  sim.phase("A damaged batch on " .. cluster.name)
  local damage = faults.corrupt(cluster:broker(1), "orders", 0)
  local row = mirror:verify()[1]
  sim.expect_equal(row.verdict, "UNKNOWN", "the verdict")
  sim.expect(row.toOffset < 8, "the damaged batch is not among the same offsets")
  sim.expect(row.reason:find(cluster == a and "CORRUPT_MESSAGE" or "damaged") ~= nil, row.reason)
  damage:heal()
  verdicts.expect(mirror, "SAME 0..8")
end

sim.phase "Another topic of that name"
mirror:stop()
a:delete_topic "orders"
a:create_topic("orders", { partitions = 1 })
verdicts.expect(mirror, "UNKNOWN -1..-1", "created again")
