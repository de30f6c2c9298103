-- Each mirror logs in as a user who may only read the topic. A start that would close a ring is
-- still refused, before it makes the only writable copy read-only or cuts what has not come round.
local sim = require "mirrorsim"
local story = require "lib.story"

local function secured(name)
  local cluster = story.cluster(name, { brokers = 1 })
  cluster:create_user("reader", "secret of " .. name)
  cluster:create_acl {
    user = "reader", topic = "orders", operation = { "read", "describe_configs" },
  }
  return cluster
end

local function mirror_of(from, to)
  return to:create_mirror(from.name .. "-to-" .. to.name, { source = from, user = "reader" })
end

local a, b, c = secured "A", secured "B", secured "C"
a:create_topic "orders"
story.write(a, "a", 1)
local into_b = story.follow(mirror_of(a, b))
story.follow(mirror_of(b, c))
sim.expect_equal(#b:as("reader"):mirrors(), 0, "the mirrors that the login may see")
into_b:pause()
story.write(a, "unmirrored", 1)

for source, copier in pairs { [b] = "The source", [c] = "which feeds the source," } do
  local back = mirror_of(source, a)
  story.expect_refusal(copier .. " copies topic orders from here. Stop its mirror A-to-B",
    function() back:start() end)
end
story.write(a, "more", 1)
sim.expect_equal(story.values(a), "a1 unmirrored1 more1", "the records")
