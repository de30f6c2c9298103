-- A member's first join is stalled and given up, and arrives when the member has partitions that
-- are due to another. It claims none, so they move at once: the member's epoch must end with that.
local sim = require "mirrorsim"
local faults = require "mirrorsim.faults"

local a = sim.cluster("A", { brokers = 1 })
a:create_topic("orders", { partitions = 2 })
a:commit("billing", "orders", 0, 0)
local options = { cluster = a, topic = "orders", protocol = "consumer" }
local first = sim.consumer_group("billing", options)
local late = faults.hold_message { api = "ConsumerGroupHeartbeat", from = first, count = 1 }
sim.await("a join that gets through", function() return first:status()[1].partitions == 2 end)
sim.sleep "1s"

local fenced_for
sim.on("group_member_fenced", function(event) fenced_for = fenced_for or event.reason end)
local second = sim.consumer_group("billing", options)
local function count_members() return #a:describe_group "billing".clients end
sim.await("two members", function() return count_members() == 2 end)
late:heal()
sim.sleep "100ms"
local unheard = faults.hold_message { api = "ConsumerGroupHeartbeat", from = first }
sim.await("the handover", function() return second:status()[1].partitions == 1 end, "20s")
sim.expect_equal(fenced_for, "it joined again", "why the first member was fenced")
unheard:heal()
sim.await("it to give way", function() return first:status()[1].partitions == 1 end)
