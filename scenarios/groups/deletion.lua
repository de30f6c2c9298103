-- An operator deletes offsets and groups. What is in use is refused, and what was deleted stays so
-- when every broker has restarted.
local sim = require "mirrorsim"
local faults = require "mirrorsim.faults"
local group = require "lib.group"

local a = group.cluster "A"
a:create_topic("orders", { partitions = 1 })
a:create_topic("refunds", { partitions = 1 })
a:commit("kept", "orders", 0, 0)

group.for_each_protocol(function(protocol)
  a:commit(protocol, "orders", 0, 0)
  a:commit(protocol, "refunds", 0, 0)
  local consumers = group.start(protocol, { cluster = a, protocol = protocol })
  group.await_shares(consumers, { 1 })
  group.expect_error("NON_EMPTY_GROUP", function() a:delete_group(protocol) end)
  group.expect_error("SUBSCRIBED_TO_TOPIC", function() a:delete_offset(protocol, "orders", 0) end)
  a:delete_offset(protocol, "refunds", 0)
  sim.expect_equal(a:committed(protocol, "refunds", 0), nil, "a deleted offset")
  sim.expect_equal(a:committed(protocol, "orders", 0), 0, "the other offset")
  consumers:stop()
  a:delete_group(protocol)
  group.expect_error("GROUP_ID_NOT_FOUND", function() a:delete_group(protocol) end)
end)

faults.crash(a:brokers(), { duration = "1s" })
sim.settle()
for _, protocol in ipairs(group.PROTOCOLS) do
  sim.expect_equal(a:committed(protocol, "orders", 0), nil, "a deleted group's offset")
  sim.expect_equal(a:groups()[protocol], nil, "a deleted group")
end
sim.expect_equal(a:groups().kept.state, "Empty", "the group that was not deleted")
