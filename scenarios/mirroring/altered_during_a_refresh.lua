-- A mirror is pointed at the wrong cluster in the middle of a refresh. That cluster has a topic of
-- the same name, whose short retention must not be taken over: it would empty the log at a stop.
local sim = require "mirrorsim"
local faults = require "mirrorsim.faults"
local story = require "lib.story"
local sync = require "lib.sync"

local a, b, mirror = sync.pair()
local other = story.cluster("C", { brokers = 1 })
other:create_topic("orders", { config = { ["retention.ms"] = 1000 } })
story.write(a, "a", 1)
story.follow(mirror)
local retention = b:topic_config("orders")["retention.ms"]
local right = mirror:config()["bootstrap.servers"]
local wrong = story.mirror(other, b):config()["bootstrap.servers"]

local slow = faults.hold_message { api = "DescribeConfigs", from = b, to = a }
a:alter_topic("orders", { ["retention.ms"] = 777777777 })
sim.sleep "3s"
sim.expect_equal(b:topic_config("orders")["retention.ms"], retention, "the config while it is held")
mirror:alter { config = { ["bootstrap.servers"] = wrong } }
story.await_final_failure(mirror, "The source is now cluster")
slow:heal()
sync.let_refresh()
sim.expect_equal(b:topic_config("orders")["retention.ms"], retention, "the config afterwards")

mirror:alter { config = { ["bootstrap.servers"] = right } }
mirror:recover()
sync.await_config(b, "retention.ms", "777777777")
mirror:await_caught_up()
