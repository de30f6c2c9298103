-- Topics, partitions, configs, ACLs and offsets change at the source while both clusters suffer
-- random faults. The destination ends in step, and keeps what is its own.
local sim = require "mirrorsim"
local faults = require "mirrorsim.faults"
local story = require "lib.story"
local sync = require "lib.sync"

local a, b, mirror = story.pair { config = { ["mirror.metadata.refresh.interval.ms"] = "5s" } }
story.write(a, "a", 9)
story.follow(mirror)
sync.grant(b, "own")
b:alter_topic("orders", { ["max.message.bytes"] = 5000 })

local chaos = sim.spawn(faults.chaos, { duration = "40s", targets = { a, b } })
for round = 1, 4 do
  a:create_topic("topic-" .. round, { replicas = 1 })
  a:add_partitions("orders", round + 1)
  a:alter_topic("orders", { [round % 2 == 0 and "segment.ms" or "flush.ms"] = 7777770 + round },
    { delete = { round % 2 == 0 and "flush.ms" or "segment.ms" } })
  sync.grant(a, "user-" .. round)
  a:delete_acls { user = "user-" .. round - 2 }
  a:commit("billing", "orders", 0, sim.random(0, 9))
  sim.sleep "8s"
end
chaos:join()

sync.await_topics(b, table.concat(a:topics(), " "))
sync.await_value("partitions", 9, function() return #mirror:describe() end)
for _, key in ipairs { "segment.ms", "flush.ms" } do
  sync.await_config(b, key, a:topic_config("orders")[key])
end
sync.await_acls(b, "own user-3 user-4")
-- A power loss of the whole source can take its commits, and records that were mirrored.
local offset = a:committed("billing", "orders", 0)
if offset then
  sync.await_value("the offset", math.min(offset, a:offsets("orders", 0).log_end), function()
    local failure = mirror:describe { failed = true }[1]
    if failure and failure.errorMessage:find "The source has lost" then mirror:recover() end
    return b:committed("billing", "orders", 0)
  end)
end
sim.expect_equal(b:topic_config("orders")["max.message.bytes"], "5000", "the local override")
