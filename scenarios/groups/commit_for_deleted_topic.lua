-- A commit is stalled while its topic is deleted and created again. It names the topic by id, so it
-- does not land on the namesake, where it would skip records or bring an epoch that never comes.
local sim = require "mirrorsim"
local faults = require "mirrorsim.faults"

local a = sim.cluster("A")
local function create_with_records(count)
  a:create_topic("orders", {})
  for _ = 1, count do
    a:produce("orders", 0, { { value = "order" } })
  end
end

create_with_records(10)
local billing = sim.consumer_group("billing", { cluster = a, topic = "orders", commit = "100ms" })
sim.await("a commit", function() return a:committed("billing", "orders", 0) == 10 end)

-- One way, so that its commit arrives at the heal and it learns of the new topic only afterwards.
local deafness = faults.partition(a, billing, { one_way = true })
local silence = faults.partition(billing, a, { one_way = true })
sim.sleep "1s"
a:delete_topic "orders"
create_with_records(4)
silence:heal()
sim.sleep "1s"
sim.expect_equal(a:committed("billing", "orders", 0), nil, "the new topic's offset")

deafness:heal()
sim.await("a commit", function() return a:committed("billing", "orders", 0) == 4 end)
