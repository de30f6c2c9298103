-- A follower's old batch rots, and nothing reads it. The follower goes on with its log, and the
-- checkers do not mistake what follows that batch for lost.
local sim = require "mirrorsim"
local faults = require "mirrorsim.faults"

local a = sim.cluster("A", { controllers = 1 })
a:create_topic("orders", { assignment = { { 1, 2, 3 } }, config = { ["segment.bytes"] = 300 } })
local function write(count)
  for i = 1, count do
    a:produce("orders", 0, { { value = "order " .. i } })
  end
end

write(40)
faults.corrupt(a:broker(3), "orders", 0)
-- Removing the head makes the checkers read the replica's files again.
a:delete_records("orders", 0, 5)
write(12)
sim.expect_equal(#a:read("orders", 0), 47, "the records")
