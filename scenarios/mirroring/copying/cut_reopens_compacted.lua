-- A transaction commits at the old source after its record, but not its marker, was mirrored, and
-- the cleaner drops the value that it superseded. The failover aborts it. The failback's cut lies
-- above all that was compacted, and still only a rebuild brings the older value back.
local sim = require "mirrorsim"
local faults = require "mirrorsim.faults"
local keyed = require "lib.keyed"
local story = require "lib.story"

local a, b, forward = story.pair {
  config = keyed.BROKERS,
  topic_config = {
    ["cleanup.policy"] = "compact", ["segment.bytes"] = 1000, ["min.cleanable.dirty.ratio"] = 0.01,
  },
}
keyed.put(a, "x=1")
local transaction = a:transaction "writer"
transaction:produce("orders", 0, keyed.parse "x=2")
a:produce("orders", 0, { { key = "filler", value = ("f"):rep(800) } })
story.follow(forward)
local split = faults.partition(a, b)
transaction:commit()
sim.await("the older value to go", function() return story.records(a)[1].value == "2" end)
forward:stop()
split:heal()

local back = story.mirror(b, a)
back:start()
story.await_final_failure(back, "only below offset 3, and has been compacted")
back:recover()
back:await_caught_up()
sim.expect_equal(keyed.state(a).x, "1", "the value after the rebuild")
