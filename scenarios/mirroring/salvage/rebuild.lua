-- A rebuild moves the whole log aside, without what had been deleted from it.
local sim = require "mirrorsim"
local salvage = require "lib.salvage"
local story = require "lib.story"

local a, b, back = salvage.fail_over(4, { topic_config = { ["segment.bytes"] = 200 } })
a:delete_records("orders", 0, 1)
story.write(b, "later", 6)
b:delete_records("orders", 0, 8)
back:start()
story.await_final_failure(back, "no records left to compare")
back:recover()
back:await_caught_up()
sim.expect_equal(story.values(a), story.values(b), "the values")
salvage.expect(back, { "shared2 lost1 lost2 lost3 lost4" })
