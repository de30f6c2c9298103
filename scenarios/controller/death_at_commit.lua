-- A controller loses power the moment that a decision commits, before any other node has heard of
-- the commit. Its successor must keep the decision.
local sim = require "mirrorsim"
local faults = require "mirrorsim.faults"

local a = sim.cluster("A", { brokers = 3, controllers = 3 })
a:create_topic("first")

local reporters, ids = {}, {}
sim.on("topic_created", { topic = "orders" }, function(event)
  table.insert(reporters, event.node)
  table.insert(ids, event.topic_id)
  if #reporters == 1 then
    faults.power_loss(event.node)
  end
end)
a:create_topic("orders", { partitions = 3 })

sim.expect_equal(#reporters, 2, "controllers that reported the topic")
sim.expect(reporters[2] ~= reporters[1], "the successor committed it again")
sim.expect_equal(ids[2], ids[1], "the topic's id")
sim.expect_equal(a:produce("orders", 2, { { value = "x" } }), 0, "the first offset")
