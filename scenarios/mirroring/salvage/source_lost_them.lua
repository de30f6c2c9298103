-- The cut that a recovery consents to is salvaged too: the mirror had the only copy.
local salvage = require "lib.salvage"
local story = require "lib.story"

local a, _, mirror = story.pair()
story.write(a, "shared", 1)
story.follow(mirror)
story.lose_mirrored(mirror, 2)
story.await_final_failure(mirror, "The source has lost")
salvage.expect(mirror, {})
mirror:recover()
story.write(a, "new", 1)
mirror:await_caught_up()
salvage.expect(mirror, { "doomed1 doomed2" })
