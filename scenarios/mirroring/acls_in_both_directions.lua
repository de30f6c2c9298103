-- Two clusters mirror each other. An ACL that one revokes does not come back from its copy.
local sim = require "mirrorsim"
local faults = require "mirrorsim.faults"
local story = require "lib.story"
local sync = require "lib.sync"

local a, b, forward = sync.pair()
b:create_topic "payments"
sync.grant(a, "of-a")
sync.grant(b, "of-b")
forward:start { topics = "orders" }
story.mirror(b, a):start { topics = "payments" }
sync.await_acls(a, "of-a of-b")
sync.await_acls(b, "of-a of-b")

local slow = faults.hold_message { api = "AlterMirrorAcls", from = b, count = 10 }
a:delete_acls { user = "of-a" }
sync.let_refresh()
sim.expect_equal(sync.acl_users(b), "of-a of-b", "the ACLs while the removal is held")
sim.expect_equal(sync.acl_users(a), "of-b", "the ACLs where it was revoked")
slow:heal()
sync.await_acls(b, "of-b")
