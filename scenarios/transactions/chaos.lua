-- Producers of both flows commit and abort under random faults, and start afresh after any error.
-- Each acknowledged commit is visible whole, and nothing of any transaction that was not committed.
local faults = require "mirrorsim.faults"
local sim = require "mirrorsim"
local story = require "lib.story"

local a = story.cluster { ["log.segment.bytes"] = 4000 }
local is_running, committed_count = true, 0
local outcomes = {} ---@type table<string, "committed"|"unknown">

---@param flow 1|2
local function work(flow)
  local producer, count = nil, 0
  while is_running do
    count = count + 1
    local value = ("%d-%d"):format(flow, count)
    local succeeded = pcall(function()
      producer = producer or a:transaction("shop-" .. flow, { flow = flow, timeout = "8s" })
      story.write(producer, value)
      if sim.random(1, 3) == 1 then
        return producer:abort()
      end
      outcomes[value] = "unknown"
      producer:commit()
      outcomes[value], committed_count = "committed", committed_count + 1
    end)
    -- In the older flow only a new epoch keeps a late EndTxn from hitting the next transaction.
    producer = succeeded and flow == 2 and producer or nil
    sim.sleep(sim.random("10ms", "800ms"))
  end
end

local workers = { sim.spawn(work, 1), sim.spawn(work, 2) }
local kinds = { "crash", "partition", "isolate", "shutdown" }
faults.chaos { duration = "40s", targets = a, only = kinds, intensity = 2 }
local count_at_healing = committed_count
sim.await("commits after the faults", function()
  return committed_count > count_at_healing + 2
end)
is_running = false
for _, worker in ipairs(workers) do
  worker:join()
end
story.await_stable(a)

local first, second = story.visible(a, 0), story.visible(a, 1)
table.sort(first)
table.sort(second)
sim.expect_equal(first, second, "what the two partitions show")
for _, value in ipairs(first) do
  sim.expect(outcomes[value], value .. " was sent to commit, and shows once")
  outcomes[value] = nil
end
for value, outcome in pairs(outcomes) do
  sim.expect(outcome == "unknown", value .. " was committed, and shows")
end
