-- A sync hold comes and goes with the mirror's commands, also when the source hears of them late,
-- and the source's operator can release it when the destination is gone.
local sim = require "mirrorsim"
local faults = require "mirrorsim.faults"
local story = require "lib.story"

local a, b, mirror = story.pair { mirror_config = { ["sync.timeout.ms"] = "1s" } }

local function holds()
  local words = {}
  for i, hold in ipairs(a:holds()) do
    words[i] = hold.topic .. " " .. hold.kind
  end
  return table.concat(words, ", ")
end

local function protect()
  mirror:alter { config = { mode = "sync" } }
  mirror:await_protected()
end

story.write(a, "a", 3)
story.follow(mirror)
sim.expect_equal({ holds(), mirror:describe()[1].syncState }, { "" }, "an async mirror")
protect()
sim.expect_equal(holds(), "orders sync-refuse", "after mode=sync")
mirror:alter { config = { ["sync.on.outage"] = "degrade" } }
sim.await("the hold to change", function() return holds() == "orders sync-degrade" end)
mirror:alter { delete = { "mode", "sync.on.outage" } }
sim.expect_equal(holds(), "", "once the mirror is async again")

sim.phase "A request for a hold arrives after its withdrawal"
local stall = faults.hold_message { api = "HoldTopics", from = b, to = a }
mirror:alter { config = { mode = "sync" } }
sim.sleep "2s"
mirror:alter { config = { mode = "async" } }
stall:heal()
sim.sleep "20s"
sim.expect_equal(holds(), "", "after the late request")

sim.phase "New topics and partitions"
protect()
a:create_topic "returns"
a:add_partitions("orders", 2)
a:produce("orders", 1, { { value = "waits for discovery" } })
sim.expect_equal(#b:read("orders", 1), 1, "records of the new partition at the destination")
mirror:await_protected()
sim.expect_equal(holds(), "orders sync-refuse, returns sync-refuse", "after discovery")
mirror:stop { topics = "returns" }
sim.expect_equal(holds(), "orders sync-refuse", "after the stop of one topic")

sim.phase "The destination is cut off, and the source's operator releases its hold"
local cut = faults.partition(a, b)
local write = sim.spawn(story.write, a, "freed", 1)
sim.sleep "3s"
a:release_holds { mirror = mirror.name }
write:join()
cut:heal()
sim.await("describe to say so", function()
  local row = mirror:describe()[1]
  return row.syncState == "PENDING" and row.syncMessage:find "--resume", row.syncState
end)
mirror:resume()
mirror:await_protected()

sim.phase "A stop that cannot reach the source"
cut = faults.partition(a, b)
mirror:stop()
sim.expect_equal(holds(), "orders sync-refuse", "while the link is down")
faults.crash(b:brokers(), { duration = "1s" })
cut:heal()
sim.await("the withdrawal", function() return holds() == "" end)
mirror:delete()
story.write(a, "alone", 1)
