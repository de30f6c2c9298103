-- A controller that hears nothing fences a broker, and is replaced. When the stalled fetches arrive
-- it commits and reports that, though its successor has unfenced the broker. Scenarios and checkers
-- must not be told.
local sim = require "mirrorsim"
local faults = require "mirrorsim.faults"

local a = sim.cluster("A")
a:create_topic("orders", {})

local last_word, arose
for _, name in ipairs { "broker_fenced", "broker_unfenced" } do
  sim.on(name, {}, function() last_word = name end)
end

local function round()
  local old, others = a:controller(), {}
  for _, node in ipairs(a:brokers()) do
    if node ~= old then table.insert(others, node) end
  end
  -- A crash just after it is unfenced fixes when its session of nine seconds ends.
  last_word = nil
  faults.restart(others[1])
  sim.await("the restart", function() return last_word == "broker_unfenced" end)
  faults.crash(others[1], { duration = "1s" })
  sim.sleep(sim.random("8.7s", "8.9s"))

  last_word = nil
  local deafness = faults.partition(others, old, { one_way = true })
  sim.await("a successor to unfence it", function() return last_word == "broker_unfenced" end)
  local is_deposed = false
  local reactions = {
    sim.on("quorum_state", { node = old }, function() is_deposed = true end),
    sim.on("metadata_committed", { node = old }, function() arose = arose or not is_deposed end),
  }
  deafness:heal()
  sim.sleep "1s"
  for _, reaction in ipairs(reactions) do reaction:cancel() end
  sim.expect_equal(last_word, "broker_unfenced", "the last word on the broker")
end

for _ = 1, 50 do
  if not arose then round() end
end
sim.expect(arose, "a deposed controller committed late")
