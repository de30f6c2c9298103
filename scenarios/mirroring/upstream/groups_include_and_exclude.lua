-- A group that matches both filters is excluded, in the last copy of a stop as well.
local sim = require "mirrorsim"
local story = require "lib.story"
local sync = require "lib.sync"

local a, b, mirror = sync.pair { ["groups.include"] = "app-.*", ["groups.exclude"] = ".*-test" }
story.write(a, "a", 2)
for _, group in ipairs { "app-live", "app-test", "other" } do
  a:commit(group, "orders", 0, 1)
end
mirror:start()
sync.await_offset(b, "app-live", 1)
mirror:stop()
sim.expect_equal(b:committed("app-test", "orders", 0), nil, "the excluded group")
sim.expect_equal(b:committed("other", "orders", 0), nil, "the group that is not included")
