-- A stop aborts the transactions that the source left open, so that committed reads go on. Its
-- producer reset empties the producer table: on the leader, on a follower that takes over, after a
-- recovery from disk, after compaction, and on the next cluster of a chain.
local sim = require "mirrorsim"
local faults = require "mirrorsim.faults"
local story = require "lib.story"

local a, b, mirror = story.pair {
  config = { ["log.cleaner.backoff.ms"] = "500ms" },
  topic_config = {
    ["cleanup.policy"] = "compact", ["segment.ms"] = "2s", ["min.cleanable.dirty.ratio"] = 0.01,
  },
}
local c = story.cluster("C", { brokers = 1 })

local function write(producer, value, options)
  producer:produce("orders", 0, { { key = value, value = value } }, options)
end

local function expect_visible(cluster, expected)
  local values = {}
  for i, record in ipairs(cluster:read("orders", 0, { isolation = "read_committed" })) do
    values[i] = record.value
  end
  sim.expect_equal(table.concat(values, " "), expected, "committed reads on " .. cluster.name)
end

local done, open, also_open = a:transaction "done", a:transaction("open", { timeout = "10m" }),
  a:transaction("also-open", { timeout = "10m", flow = 1 })
write(done, "first")
done:commit()
write(open, "open")
write(also_open, "also-open")
write(a, "behind")
sim.await("the marker", function() return a:offsets("orders", 0).high_watermark == 5 end)
story.follow(mirror)
local onward = story.follow(story.mirror(b, c))
for _, cluster in ipairs { b, c } do
  expect_visible(cluster, "first")
  sim.expect_equal(#cluster:producers("orders", 0), 4, "producers on " .. cluster.name)
end

faults.crash(a)
mirror:stop()
onward:await_caught_up()
sim.expect_equal(b:offsets("orders", 0).high_watermark, 8, "the end, after two aborts and a reset")

local function expect_reset(cluster, when)
  sim.expect_equal(cluster:producers("orders", 0), {}, "the producers " .. when)
  expect_visible(cluster, "first behind")
end

expect_reset(b, "after the stop")
expect_reset(c, "down the chain")
faults.elect(b, "orders", 0)
expect_reset(b, "on a former follower")
faults.crash(b, { duration = "1s" })
expect_reset(b, "after a recovery")

sim.phase "A new replica learns its producers from the compacted log"
local function rewrite_a_key()
  b:produce("orders", 0, { { key = "behind", value = "behind" } }, { idempotent = false })
end
sim.await("the aborted records to be cleaned away", function()
  rewrite_a_key()
  sim.sleep "3s"
  return not story.values(b):find "open"
end)
local leader, newcomer = b:leader("orders", 0), b:followers("orders", 0)[1]
b:reassign("orders", 0, { leader })
b:reassign("orders", 0, { leader, newcomer })
faults.elect(b, "orders", 0, { to = newcomer })
sim.expect_equal(b:producers("orders", 0), {}, "the producers after compaction")
