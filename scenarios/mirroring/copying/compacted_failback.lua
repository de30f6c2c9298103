-- Failbacks of a compacted topic. The first finds the joint inside a batch that the two cleaners
-- have left differently, and copies only the difference. The second would have to cut records that
-- have superseded others here, so it waits for the operator and copies afresh.
local sim = require "mirrorsim"
local faults = require "mirrorsim.faults"
local keyed = require "lib.keyed"
local story = require "lib.story"

local a, b, forward = keyed.pair "1h"
a:produce("orders", 0, keyed.parse "x=1 y=1 z=1 x=2", { compression = "zstd" })
keyed.await_records(a, "y=1 z=1 x=2")
story.follow(forward):stop()
keyed.put(b, "y=2")
keyed.await_records(b, "z=1 x=2 y=2")

local cuts = story.record("log_cut", { cluster = a })
local back = story.follow(story.mirror(b, a))
sim.expect_equal({ cuts[1].previous, cuts[1].offset }, { 4, 4 }, "the first failback's cut")
keyed.await_records(a, "z=1 x=2 y=2")

local split = faults.partition(a, b)
keyed.put(b, "z=lost")
back:stop()
keyed.await_records(b, "x=2 y=2 z=lost")
split:heal()
forward:start()
story.await_final_failure(forward, "has been compacted by what follows")
sim.expect_equal(keyed.state(b).z, "lost", "the value that is kept meanwhile")
forward:recover()
forward:await_caught_up()
sim.expect_equal(keyed.state(b), { x = "2", y = "2", z = "1" }, "the table after the rebuild")
sim.expect_equal(sim.measures().lost, 1, "records lost")
