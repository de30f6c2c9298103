-- The only broker of the source that answers is a leader that was deposed long ago. An alignment
-- against its short log would cut what its successor committed, so it waits.
local sim = require "mirrorsim"
local faults = require "mirrorsim.faults"
local story = require "lib.story"

local a, b, first = story.pair()
story.write(a, "old", 1)
local deposed = a:leader("orders", 0)
local rest = { a:controller(), table.unpack(a:followers("orders", 0)) }
faults.partition(deposed, rest)
sim.await("a successor", function() return (a:leader("orders", 0) or deposed) ~= deposed end)
local second = b:create_mirror("again", { source = a })
local hidden = faults.partition(deposed, b)
story.write(a, "new", 2)
first:start()
first:await_caught_up "5m"
first:stop()

hidden:heal()
faults.partition(rest, b)
second:start()
sim.await("a failure", function()
  return (second:describe()[1].errorMessage or ""):find "deposed"
end, "5m")
sim.expect_equal(story.values(b), "old1 new1 new2", "the records meanwhile")

faults.heal()
second:await_caught_up "5m"
sim.expect_equal(story.values(b), "old1 new1 new2", "the records")
