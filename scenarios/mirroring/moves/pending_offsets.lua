-- A promotion waits for a transaction that holds offsets of its topic, and for no other.
local sim = require "mirrorsim"
local story = require "lib.story"

local a, b, mirror = story.pair { brokers = { 1, 1 } }
a:create_topic "clicks"
story.write(a, "a", 2)
mirror:start { topics = "orders" }
mirror:await_caught_up()

local function hold_offset(topic, offset)
  a:commit("job", topic, 0, 0)
  local transaction = a:transaction(topic, { timeout = "15m" })
  transaction:send_offsets("job", topic, 0, offset)
  return transaction
end

local related, unrelated = hold_offset("orders", 2), hold_offset("clicks", 0)
story.expect_refusal("the offsets of all groups", function() mirror:promote { timeout = "15s" } end)
related:commit()
mirror:promote { timeout = "30s" }
sim.expect_equal(b:committed("job", "orders", 0), 2, "the group's offset on B")
unrelated:abort()
