-- A topic that is deleted at the source and created again is another topic. The mirror fails for
-- good, under any leader and after a recovery too, and keeps what it has.
local sim = require "mirrorsim"
local faults = require "mirrorsim.faults"
local story = require "lib.story"

local a, b, mirror = story.pair()
story.write(a, "old", 2)
story.follow(mirror)
local split = faults.partition(a, b)
a:delete_topic("orders")
a:create_topic("orders", {})
story.write(a, "new", 4)
split:heal()
story.await_final_failure(mirror, "created again")

faults.elect(b, "orders", 0, { to = b:followers("orders", 0)[1] })
local changes = story.record("mirror_state", { to = "MIRRORING" })
sim.sleep "70s"
sim.expect_equal(#changes, 0, "retries under another leader")
sim.expect_equal(mirror:recover(), { "orders" }, "the topics that are recovered")
story.await_final_failure(mirror, "created again")
sim.expect_equal(story.values(b), "old1 old2", "the mirror's records")
mirror:stop()
