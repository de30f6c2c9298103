-- Mirrors are listed by name, by source cluster and by the state that their topics are meant to be
-- in. Filters combine.
local sim = require "mirrorsim"
local story = require "lib.story"

local a, b, mirror = story.pair { brokers = { 1, 1 } }
a:create_topic("paused", {})
a:create_topic("stopped", {})
story.mirror(story.cluster("C", { brokers = 1 }), b)
mirror:start()
mirror:pause { topics = "paused" }
mirror:stop { topics = "stopped" }

local function expect_listed(filters, expected)
  local listed = {}
  for _, row in ipairs(b:mirrors(filters)) do
    listed[row.mirror] = table.concat(row.topics, " ")
  end
  sim.expect_equal(listed, expected, "the listing")
end

local id_of_c = b:mirrors()[2].sourceClusterId
expect_listed({}, { ["a-to-b"] = "orders paused stopped", ["c-to-b"] = "" })
expect_listed({ names = { "a-to-b", "unknown" } }, { ["a-to-b"] = "orders paused stopped" })
expect_listed({ source_cluster_ids = { id_of_c } }, { ["c-to-b"] = "" })
expect_listed({ states = { "PAUSED" } }, { ["a-to-b"] = "paused" })
expect_listed({ states = { "MIRRORING", "STOPPED" } }, { ["a-to-b"] = "orders stopped" })
expect_listed({ names = { "a-to-b" }, source_cluster_ids = { id_of_c } }, {})
