-- A to B to C to D, with transactions. A is lost while one is open. The abort and producer reset
-- of B's stop travel down, so readers at D get past it, and so do B's own transactions.
local sim = require "mirrorsim"
local faults = require "mirrorsim.faults"
local story = require "lib.story"

local a, b, into_b = story.pair()
local c, d = story.cluster "C", story.cluster "D"
story.begin(a, "kept"):commit()
story.begin(a, "dropped"):abort()
story.await_stable(a)
story.begin(a, "open")
story.write(a, "behind", 1)
story.follow(into_b)
local into_c, into_d = story.follow(story.mirror(b, c)), story.follow(story.mirror(c, d))
sim.expect_same_log(a, d, "orders")
sim.expect_equal(story.committed_values(d), "kept", "what D's readers get")
sim.expect_equal(#d:producers("orders", 0), 4, "the producers that D knows")

local function catch_up()
  into_c:await_caught_up()
  into_d:await_caught_up()
  sim.expect_same_log(b, d, "orders")
end

faults.power_loss(a)
faults.crash(sim.pick { c, d }:leader("orders", 0), { duration = "15s" })
local mirrored_end = b:offsets("orders", 0).log_end
into_b:stop()
catch_up()
sim.expect_equal(d:offsets("orders", 0).last_stable, mirrored_end + 2, "the abort and the reset")
for _, cluster in ipairs { b, c, d } do
  sim.expect_equal(cluster:producers("orders", 0), {}, "the producers left on " .. cluster.name)
end
sim.expect_equal(story.committed_values(d), "kept behind1", "what D's readers get after the stop")

story.begin(b, "new"):commit()
story.await_stable(b)
catch_up()
sim.expect_equal(story.committed_values(d), "kept behind1 new", "and after B's transaction")

into_d:stop()
sim.expect_equal(d:offsets("orders", 0).log_end, mirrored_end + 5, "D had nothing left to abort")
