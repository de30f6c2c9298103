-- Offsets that a transaction has sent count only once it commits, whichever group coordinator sees
-- the marker, and never over a plain commit that came after them.
local faults = require "mirrorsim.faults"
local sim = require "mirrorsim"
local story = require "lib.story"

local a = story.cluster()
local producer = a:transaction("shop", { flow = sim.pick { 1, 2 }, timeout = "10m" })
local completions = story.collect("transaction_state", { from = "PrepareCommit" })

local function lose_coordinator()
  local old = a:coordinator "billing"
  faults.crash(old, { duration = "5s" })
  sim.await("another group coordinator", function()
    local leader = a:leader("__consumer_offsets", 0)
    return leader and leader ~= old
  end)
  story.await_whole(a)
  sim.await("the offsets' replicas", function()
    return #a:isr("__consumer_offsets", 0) == 3
  end)
end

local function commit()
  local count = #completions
  producer:commit()
  sim.await("the markers", function()
    return #completions > count
  end)
end

---@param offset integer
---@param what string
local function expect_offset(offset, what)
  sim.expect_equal(a:committed("billing", "orders", 0), offset, what)
end

for _ = 1, 5 do
  a:produce("orders", 0, { { value = "order" } })
end
a:commit("billing", "orders", 0, 1)
producer:send_offsets("billing", "orders", 0, 2)
lose_coordinator()
expect_offset(1, "the offset while the transaction is open")
commit()
expect_offset(2, "the offset after the commit")

producer:send_offsets("billing", "orders", 0, 3)
producer:abort()
producer:send_offsets("billing", "orders", 1, 0)
lose_coordinator()
expect_offset(2, "the offset after an abort")

producer:send_offsets("billing", "orders", 0, 4)
a:commit("billing", "orders", 0, 5)
commit()
expect_offset(5, "the later, plain commit")
lose_coordinator()
expect_offset(5, "the later commit, after a load")
sim.expect_equal(a:committed("billing", "orders", 1), 0, "the transaction's other offset")
