-- What mode=sync cannot work with is refused, or named by describe, and never holds up a writer.
local sim = require "mirrorsim"
local story = require "lib.story"

local a, b = story.cluster("A", { brokers = 1 }), story.cluster("B", { brokers = 1 })
local old = story.cluster("Old", { brokers = 1, version = "3.9" })
for text, config in pairs {
  ["mode is async or sync, not 'SYNC'"] = { mode = "SYNC" },
  ["sync.on.outage is refuse or degrade"] = { mode = "sync", ["sync.on.outage"] = "ignore" },
  ["sync.timeout.ms must be"] = { mode = "sync", ["sync.timeout.ms"] = 0 },
} do
  story.expect_refusal(text, function() story.mirror(a, b, config) end)
end

story.expect_refusal("Use mode=async", function() story.mirror(old, b, { mode = "sync" }) end)
local migration = story.mirror(old, b)
story.expect_refusal("Use mode=async",
  function() migration:alter { config = { mode = "sync" } } end)

a:create_topic "orders"
a:create_user("reader", "secret")
a:create_acl { user = "reader", topic = "orders", operation = { "read", "describe_configs" } }
local mirror = b:create_mirror("a-to-b",
  { source = a, user = "reader", config = { mode = "sync" } })
story.follow(mirror)
sim.await("the missing right to be named", function()
  local row = mirror:describe()[1]
  return row.syncState == "PENDING" and (row.syncMessage or ""):find "needs Alter", row.syncMessage
end)
story.write(a, "unprotected", 1)
a:create_acl { user = "reader", topic = "orders", operation = "alter" }
mirror:await_protected()
