-- Each request of a dry run is held up, and meanwhile a leader is moved, a node crashes or the
-- answer is lost. Each figure is then right or unknown, and the log stays as it is.
local sim = require "mirrorsim"
local faults = require "mirrorsim.faults"
local forecast = require "lib.forecast"
local story = require "lib.story"

local a, b, forward = story.pair()
story.write(a, "a", 20)
story.follow(forward)
forward:stop()
story.write(a, "lost", 3)
story.write(b, "b", 2)
a:commit("billing", "orders", 0, 22)
local back = story.mirror(b, a)

local function elect(cluster)
  story.await_isr(cluster)
  faults.elect(cluster, "orders", 0, { to = cluster:followers("orders", 0)[1] })
end

local BLOWS = {
  function() elect(a) end,
  function() elect(b) end,
  function() faults.crash(a:leader("orders", 0), { duration = "2s" }) end,
  function() faults.crash(b:leader("orders", 0), { duration = "2s" }) end,
  function() faults.crash(a, { duration = "2s" }) end,
  function() faults.reset_connections(a) end,
  function() faults.partition(a, b, { duration = "20s" }) end,
}

local STEPS = {
  { "AlterMirror", a }, { "DescribeConfigs", b }, { "ForecastPartitions", a },
  { "ConfirmMetadata", b }, { "ListOffsets", b }, { "OffsetForLeaderEpoch", b }, { "Fetch", b },
  { "OffsetFetch", a }, { "DescribeClientQuotas", b },
}

local EXPECTED = { sharedOffset = 20, cutRecords = 3, offsetsToCopy = 3, destinationOffset = 23 }

for _, step in ipairs(STEPS) do
  local hold = faults.hold_message { api = step[1], from = a, to = step[2], count = 1 }
  local run = sim.spawn(function()
    for _, row in ipairs(back:start { dry_run = true }.partitions) do
      for name, value in pairs(EXPECTED) do
        sim.expect_equal(row[name] or value, value, name)
      end
      sim.expect(row.cutRecords ~= nil or row.note ~= nil, "a note says why the cut is unknown")
    end
  end)
  sim.await("a request of " .. step[1], function() return hold:hits() > 0 end)
  sim.pick(BLOWS)()
  hold:heal()
  run:join()
  sim.settle()
  forecast.expect(forecast.await_known(back, "start", "cutRecords").partitions, { EXPECTED })
end
sim.expect_equal(#a:read("orders", 0), 23, "A's records")
sim.expect_equal(a:committed("billing", "orders", 0), 22, "the group's offset")
