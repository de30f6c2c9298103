-- A stopped topic is deleted at the destination and mirrored again, under the same topic id.
-- Neither its stored state nor the log of a replica that missed the deletion may pass for the new
-- topic's.
local sim = require "mirrorsim"
local faults = require "mirrorsim.faults"
local story = require "lib.story"

local a, b, mirror = story.pair {
  config = {
    ["default.replication.factor"] = 3,
    ["metadata.log.max.record.bytes.between.snapshots"] = 1,
  },
}
story.write(a, "a", 3)
mirror:start()
mirror:await_caught_up()

---Copies the topic again while `fault` keeps one replica from hearing of the deletion.
local function copy_afresh(fault)
  mirror:stop()
  b:add_partitions("orders", 2)
  story.write(b, "b", 3)
  local absent = sim.pick(b:followers("orders", 1))
  local outage = fault(absent)
  b:create_topic("filler", { replicas = 1 }) -- fills the metadata fetch that may be under way
  b:delete_topic "filler"
  b:delete_topic "orders"
  mirror:start()
  local cuts = story.record("log_cut", { node = absent, topic = "orders", partition = 0 })
  sim.sleep "1s"
  outage:heal()
  story.write(a, "more", 1)
  mirror:await_caught_up()
  sim.await("a full ISR", function() return #b:isr("orders", 0) == 3 end)
  sim.expect(cuts[1].previous > 0 and cuts[1].offset == 0, "the absent replica dropped an old log")
  sim.expect_equal(story.values(b, absent), story.values(a), "the absent replica's records")
end

copy_afresh(faults.crash)
copy_afresh(faults.isolate)
