-- Hole 8. A group commits, and the stop falls before the next refresh. Upstream has no last sync,
-- so up to a minute is processed again. Here the stop copies the offset.
local sim = require "mirrorsim"
local story = require "lib.story"
local sync = require "lib.sync"

local a, b, mirror = story.pair { brokers = { 1, 1 } }
story.write(a, "a", 5)
a:commit("billing", "orders", 0, 1)
mirror:start()
sync.await_offset(b, "billing", 1)
sync.let_refresh()
a:commit("billing", "orders", 0, 5)
sim.sleep "10s"
sim.expect_equal(b:committed("billing", "orders", 0), 1, "the offset between refreshes")
mirror:stop()
sim.expect_equal(b:committed("billing", "orders", 0), 5, "the offset after the stop")
