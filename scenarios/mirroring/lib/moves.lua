-- A planned move from A to B under chaos. The seed draws a step, and what happens inside its event.
-- Producers write to both clusters throughout, so planned-move sees whether both take records.
local sim = require "mirrorsim"
local faults = require "mirrorsim.faults"
local story = require "lib.story"

local moves = {}

---@alias MoveStep { [1]: "A"|"B", [2]: string, [3]: table } its cluster, event and filter

---@param name string
---@return MoveStep
local function command_step(name) return { "B", "promotion_step", { to = name } } end

---@type MoveStep[]
local PROMOTION = {
  command_step "REFRESH", command_step "CHECK", command_step "CATCH_UP", command_step "BEGIN",
  { "B", "promotion", { to = "begun" } },
  command_step "FENCE",
  { "A", "hold_placed", {} },
  command_step "DRAIN", command_step "OFFSETS", command_step "STOP",
  { "B", "promotion", { to = "done" } },
  command_step "WRITABLE",
  { "B", "mirror_step", { to = "RESET" } },
  { "B", "partition_access", { to = "writable" } },
}

---@type MoveStep[]
local REVERSAL = {
  command_step "DESCRIBE", command_step "CREATE", command_step "START",
  { "A", "hold_released", {} },
  { "A", "mirror_joint", {} },
  { "A", "cut_recorded", {} },
  table.unpack(PROMOTION),
}

-- Short, so that a run recovers within seconds.
local CONFIG = {
  ["broker.heartbeat.interval.ms"] = 750,
  ["broker.session.timeout.ms"] = 3000,
  ["group.initial.rebalance.delay.ms"] = 0,
  ["mirror.failed.retry.max.backoff.ms"] = "2s",
  ["mirror.state.topic.num.partitions"] = 1,
  ["offsets.topic.num.partitions"] = 1,
  ["replica.lag.time.max.ms"] = 3000,
  ["transaction.state.log.num.partitions"] = 1,
}

---@class Move
---@field A table
---@field B table
---@field mirror table
---@field flow 1|2 of the transactions
---@field runner table? the broker that last took a step of the command
---@field abort table? the task of an abort that races with the command

---@param move Move
---@param node table? any broker of the cluster unless given
---@param cluster table
local function crash(move, node, cluster)
  local fault = sim.pick { faults.crash, faults.crash, faults.pause, faults.isolate }
  fault(node or sim.pick((cluster or move.B):brokers()), { duration = sim.random("100ms", "6s") })
end

---@type table<string, fun(move: Move)>
local STRIKES = {
  runner = function(move) crash(move, move.runner, move.B) end,
  source_controller = function(move) crash(move, move.A:controller(), move.A) end,
  controller = function(move) crash(move, move.B:controller(), move.B) end,
  source_leader = function(move) crash(move, move.A:leader("orders", 0), move.A) end,
  leader = function(move) crash(move, move.B:leader("orders", 0), move.B) end,
  link = function(move)
    local options = { duration = sim.random("100ms", "6s"), one_way = sim.pick { false, true } }
    faults.partition(move.A, move.B, options)
  end,
  cluster = function(move)
    faults.crash(sim.pick { move.A, move.B }, { duration = sim.random("100ms", "2s") })
  end,
}

local STRIKE_NAMES = {}
for name in pairs(STRIKES) do
  table.insert(STRIKE_NAMES, name)
end

---Does `act` inside the step's first event, or a moment later.
---@param move Move
---@param step MoveStep
---@param act fun(move: Move)
---@return fun(): boolean # whether it has been done
local function at_step(move, step, act)
  local is_done, filter = false, { cluster = move[step[1]] }
  filter.to = step[3].to
  local delay = sim.pick { 0, sim.random("1ms", "60ms") }
  local reaction
  reaction = sim.on(step[2], filter, function()
    reaction:cancel()
    if delay > 0 then sim.sleep(delay) end
    act(move)
    is_done = true
  end)
  return function() return is_done end
end

---One in two is interrupted in turn.
---@param move Move
local function race_with_abort(move)
  if sim.pick { false, true } then
    at_step(move, command_step(sim.pick { "REVOKE", "LIFT" }), STRIKES[sim.pick(STRIKE_NAMES)])
  end
  move.abort = sim.spawn(function()
    local has_worked, message = pcall(move.mirror.promote, move.mirror, { abort = true })
    sim.expect(has_worked or message:find("too late", 1, true) ~= nil, tostring(message))
    sim.note(has_worked and "The abort came in time" or "The abort came too late")
  end)
end

---@return Move
local function set_up()
  local a, b = sim.cluster("A", { config = CONFIG }), sim.cluster("B", { config = CONFIG })
  sim.link(a, b, { latency = sim.pick { "2ms", "20ms", "60ms" } })
  a:create_topic("orders", { partitions = 2 })
  local config = { ["request.timeout.ms"] = "3s", ["socket.timeout.ms"] = "3s" }
  local move = { A = a, B = b, mirror = story.mirror(a, b, config), flow = sim.pick { 1, 2 } }
  move.mirror:start()
  sim.on("promotion_step", {}, function(event) move.runner = event.node end)
  sim.producer { cluster = a, topic = "orders", rate = 8, request_timeout = "2s" }
  sim.producer { cluster = b, topic = "orders", rate = 3, request_timeout = "2s" }
  sim.producer {
    cluster = a, topic = "orders", rate = 8, request_timeout = "2s",
    transactional = { flow = move.flow, duration = "700ms", timeout = "5s", aborts = 0.2 },
  }
  story.write(a, "first", 1)
  move.mirror:await_caught_up()
  a:commit("billing", "orders", 0, 1) -- only the promotion's own copy is soon enough for it
  return move
end

---@param cluster table
---@param value string
local function await_write(cluster, value)
  sim.await(cluster.name .. " to take a write", function()
    return pcall(cluster.produce, cluster, "orders", 0, { { value = value } })
  end)
end

---Runs the command until it has worked. Only an abort may make it fail.
---@param move Move
---@param command fun(mirror: table): any
---@return any
local function insist(move, command)
  local has_worked, result = pcall(command, move.mirror)
  if has_worked then
    return result
  end
  sim.expect(move.abort ~= nil and result:find("was aborted", 1, true) ~= nil, result)
  move.abort:join()
  await_write(move.A, "after the abort")
  story.expect_refusal("POLICY_VIOLATION", function() story.write(move.B, "early", 1) end)
  return command(move.mirror)
end

---@param move Move
---@param steps MoveStep[]
---@param command fun(mirror: table): any
---@return any # what the command returned
local function interrupt(move, steps, command)
  local step = sim.pick(steps)
  local strike = sim.random(1, 5) == 1 and "abort" or sim.pick(STRIKE_NAMES)
  sim.phase(("At %s %s on %s: %s"):format(step[2], step[3].to or "", step[1], strike))
  local chaos = faults.chaos { aim = true, survivable = true, targets = { move.A, move.B } }
  if sim.pick { false, true } then sim.perturb() end
  sim.sleep(sim.random("0s", "3s"))
  local has_struck = at_step(move, step, STRIKES[strike] or race_with_abort)
  sim.spawn(function()
    sim.sleep "8s"
    chaos:heal()
  end)
  local result = insist(move, command)
  sim.await("the step to be interrupted", has_struck)
  if move.abort then move.abort:join() end
  faults.heal()
  sim.perturb(false)
  return result
end

---@param move Move
local function expect_moved(move)
  await_write(move.B, "moved") -- a deposed leader that has missed the stop still refuses
  story.expect_refusal("POLICY_VIOLATION", function() story.write(move.A, "late", 1) end)
  sim.expect_equal(move.B:committed("billing", "orders", 0), 1, "the group's offset on B")
  sim.settle()
  local measures = sim.measures()
  sim.expect_equal(measures.lost, 0, "acknowledged records lost")
  -- In the older flow a late EndTxn tears one at the source. planned-move tells the two apart.
  sim.expect(measures.torn_transactions == 0 or move.flow == 1, "no transaction is torn")
end

function moves.promote()
  local move = set_up()
  interrupt(move, PROMOTION, function(mirror) return mirror:promote() end)
  expect_moved(move)
  sim.expect_equal(#move.A:holds(), 1, "the fences that stay")
end

---The first cut of each partition from now on.
---@param cluster table
---@param cuts table<integer, integer> gains their offsets
local function note_first_cuts(cluster, cuts)
  sim.on("cut_recorded", { cluster = cluster, topic = "orders" }, function(event)
    cuts[event.partition] = cuts[event.partition] or event.offset
  end)
end

function moves.reverse()
  local move = set_up()
  local stops, joints = {}, {}
  sim.on("promotion", { to = "done" }, function() note_first_cuts(move.B, stops) end)
  note_first_cuts(move.A, joints)
  interrupt(move, REVERSAL, function(mirror) return mirror:reverse() end)
  expect_moved(move)
  sim.expect_same_log(move.A, move.B, "orders")
  sim.expect_equal(joints, stops, "where A went on from, having copied nothing twice")
  sim.expect_equal(move.A:holds(), {}, "the holds on A")
end

return moves
