-- A chain over a compacted log. A tombstone reaches the middle just before its time at the source
-- is up, and the middle keeps it for a time of its own, in which the end comes back and copies it.
-- When the middle has to copy afresh, the end has missed the same tombstones, and notices.
local sim = require "mirrorsim"
local keyed = require "lib.keyed"
local story = require "lib.story"

local a, b, into_b = keyed.pair "30s"
local c = story.cluster("C", { config = keyed.BROKERS })
keyed.put(a, "x=1 y=1 z=0 z=1")
keyed.await_records(a, "x=1 y=1 z=1")
story.follow(into_b)
local into_c = story.follow(story.mirror(b, c))
keyed.await_records(c, "x=1 y=1 z=1")

into_b:pause()
keyed.put(a, "x= z=2")
keyed.await_records(a, "y=1 x= z=2")
sim.sleep "20s"
into_c:pause()
into_b:resume()
keyed.await_records(a, "y=1 z=2")
sim.sleep "3s"
keyed.await_records(b, "y=1 x= z=2")
into_c:resume()
keyed.await_records(c, "y=1 z=2")

into_b:pause()
keyed.put(a, "y= z=3")
keyed.await_records(a, "z=3")
into_b:resume()
story.await_final_failure(into_b, "delete.retention.ms")
into_b:recover()
story.await_final_failure(into_c, "delete.retention.ms")
into_c:recover()
keyed.await_records(c, "z=3")
