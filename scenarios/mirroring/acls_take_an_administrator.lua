-- A user who may define mirrors, but not create ACLs, can neither bring ACLs in through a mirror
-- nor take copied ones away.
local sim = require "mirrorsim"
local story = require "lib.story"
local sync = require "lib.sync"

local a = story.cluster("A", { brokers = 1 })
local b = story.cluster("B", { brokers = 1, config = {
  ["mirror.metadata.refresh.interval.ms"] = "2s",
  ["metadata.log.max.record.bytes.between.snapshots"] = sim.pick { 1, 1000000 },
} })
local warnings = story.record("warning", {})
a:create_topic "orders"
sync.grant(a, "alice")
b:create_user("operator", "operator-secret")
b:create_acl { user = "operator", mirror = "m", operation = "all" }

local mirror = story.follow(b:as("operator"):create_mirror("m", { source = a }))
local operator = mirror.cluster
local function alter_as(sender, config)
  mirror.cluster = sender
  mirror:alter { config = config }
  sync.let_refresh()
end

sync.let_refresh()
sim.expect_equal(sync.await_warning(warnings, "lacks Alter on this cluster"), 1, "warnings")
sim.expect_equal(sync.acl_users(b), "operator", "the ACLs of an operator's mirror")
alter_as(operator, { ["acls.include"] = "TOPIC" })
alter_as(b, { ["fetch.wait.max.ms"] = 500 })
sim.expect_equal(sync.acl_users(b), "operator", "the ACLs after an administrator's other change")

sim.phase "An administrator's word outlasts commands and a restart"
alter_as(b, { ["acls.include"] = "TOPIC" })
sync.await_acls(b, "alice operator")
alter_as(b, { ["fetch.wait.max.ms"] = 600 })
mirror.cluster = operator
mirror:pause()
mirror:resume()
sync.restart(b)
sync.grant(a, "bob")
sync.await_acls(b, "alice bob operator")

sim.phase "But not the operator's next change"
alter_as(operator, { ["acls.exclude"] = ";;;;User:alice" })
sync.grant(a, "carol")
sync.restart(b)
sync.let_refresh()
sim.expect_equal(sync.acl_users(b), "alice bob operator", "the ACLs after it")
