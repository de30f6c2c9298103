-- High watermarks are written a few partitions at a time. A leader that crashes and returns alone
-- cannot commit, so what it serves shows that the last one of every partition reached its file.
local sim = require "mirrorsim"
local faults = require "mirrorsim.faults"

local PARTITIONS, ROUNDS = 130, 2
local a = sim.cluster("A", { brokers = 2, controllers = 1 })
local assignment = {}
for index = 1, PARTITIONS do
  assignment[index] = { 1, 2 }
end
local config = { ["min.insync.replicas"] = 2, ["unclean.leader.election.enable"] = true }
a:create_topic("orders", { assignment = assignment, config = config })
for _ = 1, ROUNDS do
  for partition = 0, PARTITIONS - 1 do
    a:produce("orders", partition, { { value = "x" } }, { idempotent = false })
  end
  sim.sleep "11s"
end

faults.crash(a:broker(2))
sim.sleep "20s"
faults.crash(a:broker(1), { duration = "1s" })
sim.sleep "20s"
for partition = 0, PARTITIONS - 1 do
  sim.expect_equal(#a:read("orders", partition, { replica = a:broker(1) }), ROUNDS, "stored")
  sim.expect_equal(a:offsets("orders", partition).high_watermark, ROUNDS, "the high watermark")
end
