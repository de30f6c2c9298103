-- A compacted table with tombstones and a stream with a short retention, both written in
-- transactions, are mirrored back and forth under chaos, with a third cluster at the end of the
-- chain, where a group reads through every cut. The operator recovers whatever waits for that. In
-- the end all three hold the same table.
local sim = require "mirrorsim"
local faults = require "mirrorsim.faults"
local keyed = require "lib.keyed"
local story = require "lib.story"

local TOPICS = { "orders", "events" }
local home, away, last = sim.cluster("A", { config = keyed.BROKERS }),
  sim.cluster("B", { config = keyed.BROKERS }), sim.cluster("C", { config = keyed.BROKERS })
home:create_topic("orders", { config = keyed.topic(sim.pick { "4s", "15s", "2m" }) })
home:create_topic("events", {
  config = { ["retention.ms"] = sim.pick { "3s", "20s" }, ["segment.ms"] = "1s" },
})
local running, idle = story.follow(story.mirror(home, away)), story.mirror(away, home)
local chained = story.follow(story.mirror(away, last))
local shop = sim.producer {
  cluster = home, topic = TOPICS, rate = 10, keys = 12,
  transactional = { aborts = 0.2, duration = "500ms", timeout = "10s" },
}
local billing =
  sim.consumer_group("billing", { cluster = home, topic = TOPICS, isolation = "read_committed" })
-- In "events", retention resets it to positions without an epoch, which no client can validate.
sim.consumer_group("audit", { cluster = last, topic = "orders", isolation = "read_committed" })

local is_done = false
local deleter = sim.spawn(function()
  while not is_done do
    local record = { key = "own" .. sim.random(1, 6), value = sim.pick { "v", false } or nil }
    pcall(home.produce, home, "orders", 0, { record }, { timeout = "2s" })
    sim.sleep "1s"
  end
end)

-- A cluster can be out of reach for longer than one call tries.
local function insist(mirror, method)
  sim.await(method .. " to succeed", function() return (pcall(mirror[method], mirror)) end, "30m")
end

local function recover_final_failures(mirror)
  local _, rows = pcall(mirror.describe, mirror, { failed = true })
  for _, row in ipairs(type(rows) == "table" and rows or {}) do
    if row.retryAttempt == -1 then pcall(mirror.recover, mirror, { topics = row.topic }) end
  end
end

local passes = story.record("log_cleaned", { topic = "orders" })
local deletions = story.record("log_start_raised", { topic = "events" })
faults.chaos { only = { "crash", "partition", "isolate", "shutdown" } }
for _ = 1, 3 do
  sim.sleep(sim.random("3s", "15s"))
  recover_final_failures(running)
  recover_final_failures(chained)
  sim.sleep(sim.random("10ms", "5s"))
  insist(running, "stop")
  home, away, running, idle = away, home, idle, running
  shop:move_to(home)
  billing:move_to(home)
  sim.sleep(sim.random("10ms", "8s"))
  insist(running, "start")
end
faults.heal()
sim.sleep "5s"
is_done = true
deleter:join()
shop:stop()

sim.await("all three tables to agree", function()
  sim.sleep "5s"
  for _, mirror in ipairs { running, chained } do
    recover_final_failures(mirror)
    for _, row in ipairs(mirror:describe()) do
      local wanted = home:offsets(row.topic, 0)
      if row.state ~= "MIRRORING" or row.destinationOffset ~= wanted.last_stable
          or wanted.last_stable < wanted.log_end then
        return false, ("%s of %s is %s: %s"):format(row.topic, mirror.name, row.state,
          row.errorMessage)
      end
    end
  end
  return true
end, "15m")
sim.expect_equal(keyed.state(away), keyed.state(home), "the table on " .. away.name)
sim.expect_equal(keyed.state(last), keyed.state(home), "the table on " .. last.name)
sim.expect(#passes > 0, "the cleaner has run")
sim.await("retention to have run", function() return #deletions > 0 end)
