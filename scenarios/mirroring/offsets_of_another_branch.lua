-- An unclean election brings back a longer tail of an older epoch. The group's offset in that tail
-- is not copied: here it would skip a record that the group has never seen.
local sim = require "mirrorsim"
local faults = require "mirrorsim.faults"
local story = require "lib.story"

local a, b, mirror = story.pair {
  config = { ["mirror.metadata.refresh.interval.ms"] = "10s" },
  topic_config = { ["unclean.leader.election.enable"] = true },
}
story.write(a, "shared", 1)
mirror:start()
local old, others = a:leader("orders", 0), a:followers("orders", 0)
local split = faults.partition(old, others)
for i = 1, 3 do
  a:produce("orders", 0, { { value = "stray" .. i } }, { acks = 1 })
end
local absence = faults.crash(old)
story.write(a, "doomed", 1)
mirror:await_caught_up()

local loss = faults.crash(others)
sim.await("no leader", function() return not a:leader("orders", 0) end)
split:heal()
absence:heal()
sim.await("an unclean leader", function() return a:leader("orders", 0) == old end)
loss:heal()
a:commit("billing", "orders", 0, 4)
sim.sleep "1m"
sim.expect_equal(story.values(a), "shared1 stray1 stray2 stray3", "the source's records")
sim.expect_equal(story.values(b), "shared1 doomed1", "the mirror's records")
sim.expect_equal(b:committed("billing", "orders", 0), nil, "the copied offset")
