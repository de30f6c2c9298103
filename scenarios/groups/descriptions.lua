-- What an operator is told of groups of both kinds, of a transaction, and of a point in time.
local sim = require "mirrorsim"

local a = sim.cluster "A"
a:create_topic("orders", { partitions = 2 })
sim.expect_equal(a:describe_group "billing", nil, "a group that does not exist")
for _, kind in ipairs { "classic", "consumer" } do
  local group = sim.consumer_group(kind, { cluster = a, topic = "orders", protocol = kind })
  sim.await("an assignment", function() return group:status()[1].partitions == 2 end)
  sim.expect_equal(a:describe_group(kind),
    { type = kind, state = "Stable", clients = { group:members()[1].name } }, "the group")
end

sim.expect_equal(a:describe_transaction "payments", nil, "an id that does not exist")
local payments = a:transaction "payments"
payments:produce("orders", 1, { { value = "paid" } })
sim.expect_equal(a:describe_transaction "payments", {
  state = "Ongoing",
  producer_id = payments.producer_id,
  producer_epoch = payments.producer_epoch,
  partitions = { "orders-1" },
}, "the open transaction")
payments:commit()
sim.await("its end", function()
  return a:describe_transaction "payments".state == "CompleteCommit"
end)

for _ = 1, 3 do
  a:produce("orders", 0, { { value = "order" } })
  sim.sleep "1s"
end
local records = a:read("orders", 0, { timestamps = true })
sim.expect_equal(a:offset_at("orders", 0, records[2].timestamp), 1, "the offset of a time")
sim.expect_equal(a:offset_at("orders", 0, records[2].timestamp + 1), 2, "that of the next")
sim.expect_equal(a:offset_at("orders", 0, records[3].timestamp + 1), nil, "one after the last")
