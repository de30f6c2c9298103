-- A source topic with tiered storage fails and is not retried. Other topics go on.
local sim = require "mirrorsim"
local story = require "lib.story"
local sync = require "lib.sync"

local a, b, mirror = sync.pair({}, { "payments" })
a:alter_topic("orders", { ["remote.storage.enable"] = true })
story.write(a, "a", 1)
mirror:start()
sim.expect_equal(story.await_failure(mirror, "tiered storage").retryAttempt, -1, "the attempt")
sync.await_value("the other state", "MIRRORING", function() return mirror:describe()[2].state end)

a:alter_topic("orders", {}, { delete = { "remote.storage.enable" } })
sync.await_config(b, "remote.storage.enable", "false")
sim.expect_equal(story.values(b), "", "what is copied before a recover")
mirror:recover()
mirror:await_caught_up()
sim.expect_same_log(a, b, "orders")
