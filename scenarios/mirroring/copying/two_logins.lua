-- Two mirrors read one broker as different users, each with rights to its own topic. When one's
-- password changes or its right is taken away, it alone fails, says why, and heals with the cause.
local sim = require "mirrorsim"
local faults = require "mirrorsim.faults"
local story = require "lib.story"

local a, b = story.cluster("A", { brokers = 1 }), story.cluster("B", { brokers = 1 })
local mirrors = {}
for user, topic in pairs { shop = "orders", bank = "payments" } do
  a:create_topic(topic)
  a:create_user(user, "first")
  a:create_acl { user = user, topic = topic, operation = { "read", "describe_configs" } }
  mirrors[user] = b:create_mirror(user, { source = a, user = user })
  sim.expect_equal(mirrors[user]:start(), { topic }, "the topics that " .. user .. " sees")
end

local function expect_copying(mirror, topic)
  a:produce(topic, 0, { { value = "more" } })
  mirror:await_caught_up "20s"
  sim.expect_same_log(a, b, topic)
end
expect_copying(mirrors.shop, "orders")

a:create_user("shop", "second")
faults.restart(a:broker(1))
story.await_failure(mirrors.shop, "invalid credentials")
expect_copying(mirrors.bank, "payments")
mirrors.shop:alter { user = "shop" }
expect_copying(mirrors.shop, "orders")

a:delete_acls { user = "bank", operation = "read" }
a:produce("payments", 0, { { value = "secret" } })
story.await_failure(mirrors.bank, "user bank is not authorized on the source's topic payments")
expect_copying(mirrors.shop, "orders")
sim.sleep "10m"
a:create_acl { user = "bank", topic = "payments", operation = "read" }
expect_copying(mirrors.bank, "payments")
