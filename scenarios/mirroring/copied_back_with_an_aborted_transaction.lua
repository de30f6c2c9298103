-- A topic is deleted with a transaction open, which the stop of its mirror aborts. A failback makes
-- the topic again, and a group there owes nothing of that transaction.
local sim = require "mirrorsim"
local story = require "lib.story"

local a, b, forward = story.pair()
story.follow(forward)
a:transaction("shop", { timeout = "10m" }):produce("orders", 0, { { value = "open" } })
story.write(a, "a", 2)
forward:await_caught_up()
forward:stop()
a:delete_topic "orders"
story.follow(story.mirror(b, a)):stop()
sim.consumer_group("billing", { cluster = a, topic = "orders", isolation = "read_committed" })
sim.settle()
sim.expect_equal(sim.measures().skipped, 0, "records skipped")
