-- Takes a node of the destination, or all, down inside the very event of a step. Every run goes
-- through all steps. The seed decides between a crash and a power loss, and how long it lasts.
local sim = require "mirrorsim"
local faults = require "mirrorsim.faults"
local story = require "lib.story"

local crashes = {}

---@alias Role "leader"|"coordinator"|"controller"|"cluster"
---@alias Step { [1]: string, [2]: string, [3]: table } its name, event and filter

---@type Step[]
local STOPPING = {
  { "the fetcher is dropped", "mirror_step", { to = "STORE" } },
  { "the last mirror epoch is stored", "mirror_state", { to = "STOPPING" } },
  { "the bump is asked for", "mirror_step", { to = "CUT" } },
  { "the bump is recorded", "cut_recorded", {} },
  { "its cut is applied", "log_cut", {} },
  { "one of two transactions is aborted", "mirror_step", { to = "ABORT" } },
  { "the producer reset is appended", "mirror_step", { to = "RESET" } },
  { "these are committed", "mirror_step", { to = "COMMITTED" } },
  { "the completion is asked for", "mirror_step", { to = "COMPLETE" } },
  { "the completion is recorded", "partition_access", { to = "writable" } },
}

---@type Step[]
local ALIGNMENT = {
  { "the start is recorded", "partition_access", { to = "read-only" } },
  { "the state is sent", "mirror_step", { to = "STORE" } },
  { "the state is stored", "mirror_state", { to = "LOG_ALIGNMENT" } },
  { "the comparison begins", "mirror_step", { to = "COMPARE" } },
  { "the joint is found", "mirror_joint", {} },
  { "the cut is asked for", "mirror_step", { to = "CUT" } },
  { "the cut is recorded", "cut_recorded", {} },
  { "the cut is applied", "log_cut", {} },
  { "the next state is stored", "mirror_state", { from = "LOG_ALIGNMENT", to = "EPOCH_FENCING" } },
}

---@type table<Role, fun(cluster: table): table>
local HOLDERS = {
  leader = function(cluster) return cluster:leader("orders", 0) end,
  coordinator = function(cluster) return cluster:leader("__mirror_state", 0) end,
  controller = function(cluster) return cluster:controller() end,
  cluster = function(cluster) return cluster end,
}

---@return table a, table b, table mirror which has caught up
local function set_up()
  local a = story.cluster("A", { brokers = 1 })
  local config = { ["mirror.state.topic.num.partitions"] = 1 }
  local b = sim.cluster("B", { controllers = 3, config = config })
  a:create_topic("orders", { partitions = 1 })
  story.write(a, "first", 1)
  return a, b, story.follow(story.mirror(a, b))
end

---Waits until the cluster is whole, with the leader and the coordinator on different brokers.
---@param cluster table
local function separate_roles(cluster)
  story.await_isr(cluster)
  sim.await("a whole state topic", function() return #cluster:isr("__mirror_state", 0) == 3 end)
  if HOLDERS.leader(cluster) == HOLDERS.coordinator(cluster) then
    faults.elect(cluster, "__mirror_state", 0)
  end
  sim.sleep "5s" -- for a controller that was down to catch up
end

---Runs `action`, during which the holder of the role must go down at the step.
---@param cluster table
---@param role Role
---@param step Step
---@param action fun()
local function interrupt(cluster, role, step, action)
  sim.phase(("The %s goes down when %s"):format(role, step[1]))
  separate_roles(cluster)
  local filter, outage = { cluster = cluster }, nil
  for field, value in pairs(step[3]) do
    filter[field] = value
  end
  filter.node = step[2] == "log_cut" and HOLDERS.leader(cluster) or nil
  sim.on(step[2], filter, function(event)
    local victim = HOLDERS[role](cluster)
    local fault = sim.pick { faults.crash, faults.power_loss }
    local is_whole, briefly = victim == cluster, { duration = "200ms" }
    outage = fault(victim, is_whole and briefly or sim.pick { briefly, {} })
    sim.expect(not (is_whole and event.node or victim):is_up(), victim.name .. " went down at once")
    return false
  end)
  action()
  sim.expect(outage ~= nil, "the step was taken")
  outage:heal()
end

---Expects the mirrored values, or only the first of them, and then B's own.
---@param values string
---@param mirrored string
---@param may_lack_tail boolean
local function expect_then_own(values, mirrored, may_lack_tail)
  local kept = may_lack_tail and (mirrored .. " "):sub(1, #values - #"b1") or mirrored .. " "
  sim.expect_equal(values, kept .. "b1", "the records")
end

---Each stop finds two open transactions, and must leave the topic writable with both aborted.
---@param role Role
function crashes.while_stopping(role)
  local a, b, mirror = set_up()
  local is_synced = false
  for _, step in ipairs(STOPPING) do
    local one, other = story.begin(a, "one"), story.begin(a, "other")
    story.write(a, "behind", 1)
    story.follow(mirror)
    local mirrored = story.values(a)
    interrupt(b, role, step, function()
      mirror:stop()
      sim.expect_equal(b:producers("orders", 0), {}, "the producers that the stop left")
      story.write(b, "b", 1)
    end)
    one:abort()
    other:abort()
    story.await_stable(a)
    -- A power loss of all replicas can take the unsynced tail, until the stop has synced it.
    is_synced = is_synced or step[3].to == "COMMITTED"
    local may_lack_tail = role == "cluster" and not is_synced
    expect_then_own(story.values(b), mirrored, may_lack_tail)
    expect_then_own(story.committed_values(b), story.committed_values(a), may_lack_tail)
  end
end

---Each alignment finds logs that have parted, and must cut all of B's own records and no others.
---@param role Role
function crashes.while_aligning(role)
  local a, b, mirror = set_up()
  local cuts = story.record("log_cut", { cluster = b })
  for _, step in ipairs(ALIGNMENT) do
    mirror:stop()
    local joint, earlier_cuts = a:offsets("orders", 0).log_end, #cuts
    story.write(a, "a", 2)
    story.write(b, "b", 3)
    interrupt(b, role, step, function() story.follow(mirror) end)
    story.expect_replicas(b, story.log(a))
    local lowest = math.maxinteger
    for i = earlier_cuts + 1, #cuts do
      lowest = math.min(lowest, cuts[i].offset)
    end
    sim.expect_equal(lowest, joint, "the lowest cut")
  end
end

return crashes
