-- Each cluster compacts at its own time, and the verdict stays SAME until it cannot be known.
local sim = require "mirrorsim"
local keyed = require "lib.keyed"
local story = require "lib.story"
local verdicts = require "lib.verdicts"

local a, b, mirror = keyed.pair "60s"
story.follow(mirror)
keyed.put(a, "w=1 x=1 y=1 z=1")
local aborted = a:transaction("t", { timeout = "15m" })
aborted:produce("orders", 0, keyed.parse "w=2")
mirror:await_caught_up()
mirror:pause()

sim.phase "The source removes records for ones that were not copied"
aborted:abort()
keyed.put(a, "x=2 y=")
keyed.await_records(a, "w=1 z=1 x=2 y=")
verdicts.expect(mirror, "SAME 0..5")
mirror:resume()
mirror:await_caught_up()
verdicts.expect(mirror, "SAME 0..8")

sim.phase "After a stop, the destination removes records for its own"
mirror:stop()
keyed.put(b, "z=own")
keyed.await_records(b, "w=1 x=2 y= z=own")
verdicts.expect(mirror, "SAME 0..8")

sim.phase "The source removes a record, and then the tombstone that explained that"
keyed.put(a, "w= v=1")
sim.sleep "60s"
keyed.await_records(a, "z=1 x=2 v=1")
verdicts.expect(mirror, "UNKNOWN 0..0", "may have removed a later tombstone")
