-- The source loses mirrored records in an unclean election. The verification names the first, both
-- while the source's log is shorter and once it has others there, until a recovery cuts them.
local sim = require "mirrorsim"
local story = require "lib.story"
local verdicts = require "lib.verdicts"

local a, _, mirror = story.pair()
local count = sim.random(1, 5)
story.write(a, "kept", count)
story.follow(mirror)
story.lose_mirrored(mirror, 3)
story.await_final_failure(mirror, "")
local difference = ("DIFFERENT 0..%d at %d"):format(count, count)
verdicts.expect(mirror, difference, "The source's log ends")
story.write(a, "other", 4)
verdicts.expect(mirror, difference, "different epochs")
mirror:recover()
mirror:await_caught_up()
verdicts.expect(mirror, ("SAME 0..%d"):format(count + 4))
