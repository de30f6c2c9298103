-- A mirror that logs in copies the ACLs that its rules pass, once it may read them. Without that
-- right it warns once, keeps what it has copied, and goes on with the records.
local sim = require "mirrorsim"
local story = require "lib.story"
local sync = require "lib.sync"

local a, b = sync.pair()
local warnings = story.record("warning", {})
local right = { user = "mirror", cluster = true, operation = "describe" }
a:create_user("mirror", "mirror-secret")
a:create_acl { user = "mirror", topic = "*", operation = { "read", "describe_configs" } }
sync.grant(a, "alice", "bob", "temp-carol")
a:create_acl { user = "writer", topic = "orders", operation = "write" }
a:create_acl { user = "grouped", group = "app-", prefixed = true, operation = "read" }
a:create_acl { user = "operator", mirror = "secure", operation = "alter" }
local mirror = b:create_mirror("secure", { source = a, user = "mirror", config = {
  ["acls.include"] = "TOPIC;ord.*;READ;ALLOW || group || CLUSTER_MIRROR",
  ["acls.exclude"] = ";;;;User:temp-.*",
} })
story.follow(mirror)
sync.let_refresh()
sim.expect_equal(sync.await_warning(warnings, "lacks Describe"), 1, "warnings")
sim.expect_equal(sync.acl_users(b), "", "the ACLs without the right")

a:create_acl(right)
sync.await_acls(b, "alice bob grouped")
a:delete_acls { user = "bob" }
sync.await_acls(b, "alice grouped")

a:delete_acls(right)
story.write(a, "a", 1)
sync.let_refresh()
mirror:await_caught_up()
sim.expect_equal(sync.acl_users(b), "alice grouped", "the ACLs once the right is gone")
