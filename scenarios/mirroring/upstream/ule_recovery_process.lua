-- With the unclean option, a loss at the source is cut here too. The partition then waits for all
-- its replicas, not only the ISR: through a pause and under another leader. A stop does not wait.
local sim = require "mirrorsim"
local faults = require "mirrorsim.faults"
local loss = require "lib.loss"
local story = require "lib.story"

local a, b, mirror = loss.pair()
story.write(a, "a", 1)
story.follow(mirror)
b:alter_topic("orders", { ["mirror.unclean.leader.election.enable"] = true })

local function lose_a_record_with_a_replica_down(prefix)
  local outage
  sim.on("mirror_state", { to = "ULE_RECOVERY" }, function()
    outage = faults.crash(b:followers("orders", 0)[1])
    return false
  end)
  loss.replace_a_record(mirror, prefix)
  mirror:await_state "ULE_RECOVERY"
  story.await_isr(b, 2)
  return outage
end

local outage = lose_a_record_with_a_replica_down "b"
mirror:pause()
mirror:resume()
faults.elect(b, "orders", 0)
sim.sleep "30s"
sim.expect_equal(mirror:describe()[1].state, "ULE_RECOVERY", "the state with a replica down")
sim.expect_equal(story.values(b), "a1", "the records meanwhile")
outage:heal()
mirror:await_caught_up()
sim.expect_equal(story.values(b), "a1 b1", "the records afterwards")
story.expect_replicas(b, story.log(a))

sim.phase "A stop"
lose_a_record_with_a_replica_down "c"
mirror:stop()
story.write(b, "d", 1)
sim.expect_equal(story.values(b), "a1 b1 d1", "the records after the stop")
