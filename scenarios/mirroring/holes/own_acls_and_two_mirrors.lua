-- Hole 7. The destination has ACLs of its own, and two mirrors. Upstream's sync deletes the former,
-- and each mirror undoes the other. Here a mirror removes only what it alone has brought.
local sim = require "mirrorsim"
local story = require "lib.story"
local sync = require "lib.sync"

local a, b, from_a = sync.pair()
local c = story.cluster("C", { brokers = 1 })
c:create_topic "payments"
sync.grant(a, "adopted", "both", "of-a", "own-too")
sync.grant(b, "own", "own-too")
sync.grant(c, "both", "of-c")
from_a:start()
local from_c = story.mirror(c, b)
from_c:start()
sync.await_acls(b, "adopted both of-a of-c own own-too")
sync.let_refresh()
sync.grant(b, "adopted")
sync.restart(b)

a:delete_acls { topic = "orders" }
sync.await_acls(b, "adopted both of-c own own-too")
c:delete_acls { user = "both" }
sync.await_acls(b, "adopted of-c own own-too")

sim.phase "The sync ends with the mirror's last topic, and its ACLs outlast it"
from_c:stop { topics = "payments" }
c:delete_acls { user = "of-c" }
sync.grant(c, "late")
sync.let_refresh()
from_c:delete()
sim.expect_equal(sync.acl_users(b), "adopted of-c own own-too", "the ACLs at the end")
