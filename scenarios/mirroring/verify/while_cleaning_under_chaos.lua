-- Verifications follow one another while transactions are written, both clusters compact and trim,
-- and faults strike. None may find a difference.
local sim = require "mirrorsim"
local faults = require "mirrorsim.faults"
local keyed = require "lib.keyed"
local story = require "lib.story"

local a = sim.cluster("A", { config = keyed.BROKERS })
local b = sim.cluster("B", { config = keyed.BROKERS })
a:create_topic("orders", { config = keyed.topic(sim.pick { "15s", "5m" }) })
a:create_topic("events", { config = { ["retention.ms"] = "10s", ["segment.ms"] = "1s" } })
local mirror = story.follow(story.mirror(a, b))
local shop = sim.producer {
  cluster = a, topic = { "orders", "events" }, rate = 20, keys = 30,
  transactional = { aborts = 0.2, duration = "500ms", timeout = "10s" },
}

local is_done, same_count = false, 0
local deleter = sim.spawn(function()
  while not is_done do
    local record = { key = "own" .. sim.random(1, 6), value = sim.pick { "v", false } or nil }
    pcall(a.produce, a, "orders", 0, { record }, { timeout = "2s" })
    sim.sleep "500ms"
  end
end)
local verifier = sim.spawn(function()
  while not is_done do
    for _, row in ipairs(mirror:verify { timeout = "5s" }) do
      sim.expect(row.verdict ~= "DIFFERENT",
        ("%s differs at %d: %s"):format(row.topic, row.differingOffset, row.reason))
      same_count = same_count + (row.verdict == "SAME" and row.toOffset > 0 and 1 or 0)
    end
    sim.sleep(sim.random("10ms", "3s"))
  end
end)

sim.perturb()
sim.sleep "10s"
faults.chaos { duration = "30s", only = { "crash", "partition", "isolate", "shutdown" } }
sim.perturb(false)
is_done = true
deleter:join()
verifier:join()
shop:stop()
sim.expect(same_count > 0, "some verifications were completed")
mirror:stop()
