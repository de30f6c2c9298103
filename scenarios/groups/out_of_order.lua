-- Workers finish records out of order, on a log whose offsets have gaps: markers and aborted
-- transactions. The queue stays within its bounds, and crashes skip nothing.
local sim = require "mirrorsim"
local faults = require "mirrorsim.faults"
local group = require "lib.group"

local PAUSE_AT, RESUME_AT = 30, 10

local a = group.cluster "A"
a:create_topic("orders", { partitions = 2 })
local transaction, records, committed_count = a:transaction "shop", {}, 0
for i = 1, 7 do
  records[i] = { value = "order" }
end
for round = 1, 60 do
  transaction:produce("orders", round % 2, records)
  if round % 3 == 0 then
    transaction:abort()
  else
    transaction:commit()
    committed_count = committed_count + #records
  end
end

local billing = group.start("billing", {
  cluster = a,
  protocol = sim.pick(group.PROTOCOLS),
  isolation = "read_committed",
  workers = 8,
  processing_time = "400ms",
  pause_at = PAUSE_AT,
  resume_at = RESUME_AT,
  commit = "sync",
})
sim.invariant("the queue keeps to its thresholds", function()
  local status = billing:status()[1]
  return status.queued <= PAUSE_AT and (not status.paused or status.queued > RESUME_AT)
end)

for _, count in ipairs { 60, 180 } do
  sim.await("progress", function() return billing:status()[1].processed >= count end, "2m")
  faults.crash(billing, { duration = "1s" })
end
sim.settle()

local status, measures = billing:status()[1], sim.measures()
sim.expect(status.overtook > 50, "records finished out of order")
sim.expect(status.pauses > 3, "it paused and resumed")
sim.expect(status.withheld > 0, "it met aborted records")
sim.expect_equal(measures.skipped, 0, "records skipped")
sim.expect_equal(status.processed - measures.reprocessed, committed_count, "distinct records")
sim.expect(measures.reprocessed <= 2 * (PAUSE_AT + 5), "a crash repeats about one queue")
billing:stop()
for partition = 0, 1 do
  local log_end = a:offsets("orders", partition).log_end
  sim.expect_equal(a:committed("billing", "orders", partition), log_end, "a commit past the gaps")
end
