-- Each operation on a mirror is refused with every right but its own, and works with that alone.
local sim = require "mirrorsim"
local story = require "lib.story"
local sync = require "lib.sync"

local a, b = sync.pair()
local RIGHTS = { "create", "alter", "alter_configs", "delete", "describe_configs" }
local mirror
b:create_user("operator", "operator-secret")

local function needs(right, operation)
  for _, other in ipairs(RIGHTS) do
    local name = other == right and "another" or "m"
    b:create_acl { user = "operator", mirror = name, operation = other }
  end
  story.expect_refusal("CLUSTER_MIRROR_AUTHORIZATION_FAILED", operation)
  b:delete_acls { user = "operator" }
  b:create_acl { user = "operator", mirror = "m", operation = right }
  operation()
  b:delete_acls { user = "operator" }
end

needs("create", function() mirror = b:as("operator"):create_mirror("m", { source = a }) end)
for _, action in ipairs { "start", "pause", "resume", "recover", "stop" } do
  needs("alter", function() mirror[action](mirror) end)
end
needs("alter_configs", function() mirror:alter { config = { ["groups.exclude"] = "test" } } end)

story.expect_refusal("CLUSTER_MIRROR_AUTHORIZATION_FAILED", function() mirror:describe() end)
sim.expect_equal(#b:as("operator"):mirrors(), 0, "mirrors listed without a right")
b:create_acl { user = "operator", mirror = "m", operation = "describe" }
sim.expect_equal(#b:as("operator"):mirrors(), 1, "mirrors listed with Describe")
sim.expect_equal(mirror:describe()[1].state, "STOPPED", "the state")
story.expect_refusal("DescribeConfigs", function() mirror:config() end)
b:create_acl { user = "operator", mirror = "m", operation = "describe_configs" }
sim.expect_equal(mirror:config()["groups.exclude"], "test", "its config")
needs("delete", function() mirror:delete() end)
