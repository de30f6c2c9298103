-- Under chaos, and unclean elections at the source, an operator pauses, resumes, recovers, alters,
-- stops and deletes at random. Nothing is copied during a pause, and in the end the logs are equal.
local sim = require "mirrorsim"
local faults = require "mirrorsim.faults"
local story = require "lib.story"

local a, b, mirror = story.pair {
  partitions = 2,
  config = {
    ["mirror.failed.retry.max.attempts"] = sim.pick { -1, 0, 3 },
    ["mirror.metadata.refresh.interval.ms"] = "10s",
    ["metadata.log.max.record.bytes.between.snapshots"] = 2000,
  },
}
local shop = sim.producer { cluster = a, topic = "orders", rate = 5 }
story.follow(mirror)
b:alter_topic("orders", { ["mirror.unclean.leader.election.enable"] = sim.pick { true, false } })

-- A cluster can be out of reach for longer than one call tries.
local function insist(command, options)
  for _ = 1, 20 do
    if pcall(mirror[command], mirror, options) then return end
  end
  mirror[command](mirror, options)
end

local function longest_log()
  local length = 0
  for _, replica in ipairs(b:replicas("orders", 0)) do
    length = math.max(length, #story.records(replica))
  end
  return length
end

local function linger()
  sim.sleep(sim.random("1ms", sim.pick { "50ms", "2s", "15s" }))
end

local ACTIONS = {
  function()
    insist("pause", sim.pick { {}, { topics = "orders" } })
    local length = longest_log()
    linger()
    sim.expect(longest_log() <= length, "nothing is copied during a pause")
  end,
  function() insist "resume" end,
  function() insist "resume" end,
  function() insist "recover" end,
  function() insist("alter", { config = { ["fetch.wait.max.ms"] = sim.random(100, 900) } }) end,
  function() -- The chaos can get in an election's way.
    pcall(function() faults.unclean_election(a, "orders", 0):heal() end)
  end,
  function()
    insist "stop"
    if sim.pick { true, false } then
      mirror:delete()
      mirror = story.mirror(a, b)
    end
    insist "start"
  end,
}

faults.chaos { only = { "crash", "partition", "isolate", "power_loss", "shutdown" } }
local agenda = table.move(ACTIONS, 1, #ACTIONS, #ACTIONS + 1, { table.unpack(ACTIONS) })
while #agenda > 0 do
  linger()
  table.remove(agenda, sim.random(1, #agenda))()
end
faults.heal()
shop:stop()
story.write(a, "last", 1)
mirror:resume()
sim.await("the mirror to copy the last record", function()
  mirror:recover()
  sim.sleep "5s"
  local rows = mirror:describe()
  return story.values(b):find "last1$" and rows[1].state == "MIRRORING" and rows[2].lag == 0
    and rows[2].state == "MIRRORING"
end, "10m")
mirror:await_caught_up()
sim.expect_same_log(a, b, "orders")
