-- A comparison that lasts many times its timeout still ends, and keeps to the mirror's rate limit.
local sim = require "mirrorsim"
local story = require "lib.story"

local a, b, mirror = story.pair { brokers = { 1, 1 }, partitions = 6 }
for partition = 0, 5 do
  for _ = 1, 10 do
    a:produce("orders", partition, { { value = ("x"):rep(10000) } })
  end
end
story.follow(mirror)
b:alter_config { ["mirror.replication.throttled.rate"] = 10000 }

local began = sim.now()
local rows = mirror:verify { timeout = "3s" }
sim.expect(sim.now() - began > 45, "600 kB take about a minute")
sim.expect_equal(#rows, 6, "the rows")
for _, row in ipairs(rows) do
  sim.expect_equal({ row.verdict, row.fromOffset, row.toOffset }, { "SAME", 0, 10 }, "a row")
end
