-- Names in topics.include match whole names only.
local sim = require "mirrorsim"
local sync = require "lib.sync"

local a, b, mirror = sync.pair({ ["topics.include"] = "orders, payments" }, { "orders-eu" })
sim.expect_equal(mirror:start(), { "orders" }, "the topics started")
a:create_topic "late-payments"
a:create_topic "payments"
sync.await_topics(b, "orders payments")
sync.let_refresh()
sim.expect_equal(b:topics(), { "orders", "payments" }, "the topics found")
