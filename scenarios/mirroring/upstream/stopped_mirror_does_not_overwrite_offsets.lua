-- Once a topic is stopped, its groups' offsets are their own, though the mirror goes on.
local sim = require "mirrorsim"
local story = require "lib.story"
local sync = require "lib.sync"

local a, b, mirror = sync.pair({}, { "payments" })
story.write(a, "a", 3)
a:commit("billing", "orders", 0, 3)
mirror:start()
sync.await_offset(b, "billing", 3)
mirror:stop { topics = "orders" }
story.write(b, "b", 1)
b:commit("billing", "orders", 0, 4)

a:commit("billing", "payments", 0, 0)
sim.await("another sync of the group", function() return b:committed("billing", "payments", 0) end)
sim.expect_equal(b:committed("billing", "orders", 0), 4, "the offset of the stopped topic")
