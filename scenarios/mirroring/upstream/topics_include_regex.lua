-- Patterns find topics as they appear, under the older spelling of the keys too. Exclusion wins.
local sim = require "mirrorsim"
local sync = require "lib.sync"

local a, b, mirror = sync.pair {
  ["mirror.topics.include"] = "orders(-[a-z]{2,4})?", ["mirror.topics.exclude"] = ".*-test",
}
mirror:start()
sync.restart(b)
for _, name in ipairs { "orders-test", "orders-1", "orders-eu" } do
  a:create_topic(name)
end
sync.await_topics(b, "orders orders-eu")
sync.let_refresh()
sim.expect_equal(b:topics(), { "orders", "orders-eu" }, "the topics found")
