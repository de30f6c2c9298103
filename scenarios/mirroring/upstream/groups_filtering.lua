-- Only the offsets of included groups are copied, and an edit of the filter takes effect at once.
local sim = require "mirrorsim"
local story = require "lib.story"
local sync = require "lib.sync"

local a, b, mirror = sync.pair { ["mirror.groups.include"] = "billing" }
story.write(a, "a", 3)
a:commit("billing", "orders", 0, 1)
a:commit("audit", "orders", 0, 2)
mirror:start()
sync.await_offset(b, "billing", 1)
sync.let_refresh()
sim.expect_equal(b:committed("audit", "orders", 0), nil, "the offset of a group that is left out")

mirror:alter { config = { ["groups.include"] = "audit" } }
sync.await_offset(b, "audit", 2)
a:commit("billing", "orders", 0, 3)
sync.let_refresh()
sim.expect_equal(b:committed("billing", "orders", 0), 1, "the offset once it is left out")
