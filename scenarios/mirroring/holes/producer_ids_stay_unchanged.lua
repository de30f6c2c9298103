-- Producer ids are copied as they are, so the mirror can tell three interleaved transactions apart.
-- The stop aborts the one that is open and forgets all ids. B's own then run under the same names.
local sim = require "mirrorsim"
local story = require "lib.story"

local a, b, mirror = story.pair()
local kept, dropped = story.begin(a, "kept"), story.begin(a, "dropped")
local open = story.begin(a, "open")
dropped:abort()
kept:commit()
sim.await("both markers", function() return a:offsets("orders", 0).high_watermark == 5 end)
story.write(a, "behind", 1)
story.follow(mirror)
sim.expect_equal(#b:producers("orders", 0), 4, "the number of producers")
sim.expect_equal(b:producers("orders", 0), a:producers("orders", 0), "their ids")
sim.expect_equal(story.values(b), "kept dropped open behind1", "all records")
sim.expect_equal(story.committed_values(b), "kept", "the committed records")

mirror:stop()
sim.expect_equal(b:producers("orders", 0), {}, "the producers after the stop")
sim.expect_equal(story.committed_values(b), "kept behind1", "the records after the stop")
local successor = story.begin(b, "open")
sim.expect(successor.producer_id >= 0 and successor.producer_id ~= open.producer_id, "B's own id")
successor:commit()
story.await_stable(b)
sim.expect_equal(story.committed_values(b), "kept behind1 open", "those after B's transaction")
open:abort()
