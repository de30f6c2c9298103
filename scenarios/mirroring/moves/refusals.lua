-- What stands in the way of a promotion is found before the source is fenced.
local sim = require "mirrorsim"
local faults = require "mirrorsim.faults"
local story = require "lib.story"

local a, b, mirror = story.pair { brokers = { 1, 1 } }
local c = story.cluster("C", { brokers = 1 })
local function expect_refusal(text, subject, verb, options)
  story.expect_refusal(text, function() subject[verb](subject, options) end)
end

expect_refusal("Start it first", mirror, "promote")
story.follow(mirror):pause()
expect_refusal("is paused", mirror, "promote")
mirror:resume()
local cut = faults.partition(a, b)
expect_refusal("does not answer", mirror, "promote", { timeout = "5s" })
cut:heal()
local chained = story.follow(story.mirror(b, c))
expect_refusal("The source itself copies", chained, "promote")
chained:stop()
expect_refusal("stopped without a promotion", chained, "promote")
a:create_mirror("a-to-b", { source = c })
expect_refusal("copies from another cluster", mirror, "reverse")
sim.expect_equal({ a:holds(), b:holds() }, { {}, {} }, "the holds")
story.write(a, "unfenced", 1)

sim.phase "One destination takes over, and the others are refused"
local sibling = story.follow(story.mirror(a, c))
sim.expect_equal(mirror:promote(), { "orders" }, "the promoted topics")
sim.expect_equal(mirror:promote(), { "orders" }, "the same, on a repeat")
expect_refusal("already fenced for mirror a-to-b", sibling, "promote")
sibling:promote { abort = true }
expect_refusal("too late", mirror, "promote", { abort = true })
story.expect_refusal("has fenced it", function() story.write(a, "fenced", 1) end)
story.expect_refusal("has fenced it", function() a:add_partitions("orders", 2) end)

sim.phase "A late reversal does not cut what the old source has taken since"
sim.expect_equal(#a:release_holds { mirror = "a-to-b" }, 1, "the released holds")
sim.await("a write", function() return pcall(story.write, a, "released", 1) end)
expect_refusal("has been writable since", mirror, "reverse", { name = "back" })
sim.expect_equal(story.values(a), "unfenced1 released1", "the records of A")
