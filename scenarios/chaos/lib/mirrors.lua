-- The commands that an operator gives an application's mirrors, and what may lawfully refuse them.
-- One task gives them all, so it knows what it has asked for. A mirror finds topics by itself.
local sim = require "mirrorsim"
local access = require "lib.access"
local apps = require "lib.apps"
local walk = require "lib.walk"
local world = require "lib.world"

local mirrors = {}

---@param dice Dice
---@return table
function mirrors.draw_config(dice)
  local is_short = world.features.short_timeouts
  return {
    ["fetch.backoff.ms"] = dice:pick { 100, 1000 },
    ["fetch.max.bytes"] = world.features.small_fetches and dice:pick { 1, 512, 4096 } or nil,
    ["fetch.wait.max.ms"] = dice:pick { 500, 1000 },
    ["request.timeout.ms"] = is_short and dice:pick { 3000, 10000 } or nil,
    ["socket.timeout.ms"] = is_short and dice:pick { 3000, 10000 } or nil,
  }
end

---The running mirror into that cluster. There is at most one.
---@param app App
---@param cluster Cluster
---@return Link?
function mirrors.into(app, cluster)
  return world.select(mirrors.running(app), function(link)
    return link.destination == cluster
  end)[1]
end

---@param app App
---@return Link[]
function mirrors.running(app)
  return world.select(app.links, function(link) return link.is_running end)
end

---The mirror between those two, which is created if need be.
---@param app App
---@param source Cluster
---@param destination Cluster
---@param dice Dice
---@return Link
function mirrors.between(app, source, destination, dice)
  local name = ("%s-%s-to-%s"):format(app.name, source.name, destination.name)
  local link = world.select(app.links, function(known) return known.name == name end)[1]
  if not link then
    local options = { source = source, user = access.user(dice) }
    options.config = mirrors.draw_config(dice)
    world.note("Create the mirror %s: %s", name, options)
    link = { name = name, source = source, destination = destination, paused = {}, stopped = {} }
    link.handle = destination:create_mirror(name, options)
    table.insert(app.links, link)
    table.insert(world.mirrors, link)
  end
  return link
end

---@param app App
---@param link Link that is not running
function mirrors.delete(app, link)
  world.note("Delete the mirror %s", link)
  link.is_deleted = true
  link.handle:delete()
  world.remove(app.links, link)
  world.remove(world.mirrors, link)
end

---@param topic Topic
---@param cluster Cluster
function mirrors.delete_topic(topic, cluster)
  world.note("Delete %s on %s", topic, cluster)
  topic.was_deleted = true
  cluster:delete_topic(topic.name)
end

---@param app App
---@param test fun(topic: Topic): any
---@return fun(): boolean # whether any of the application's topics passes it
local function any_topic(app, test)
  return function() return #world.select(app.topics, test) > 0 end
end

---Starts all topics, or one. After a refusal some may have started all the same.
---@param app App
---@param link Link with no topic paused
---@param topic Topic?
---@return string? refusal
function mirrors.start(app, link, topic)
  local destination = link.destination
  world.note("Start %s for %s", link, topic or "all topics")
  link.is_running, app.started[destination] = true, true
  for _, each in ipairs(topic and { topic } or app.topics) do
    link.stopped[each] = nil
  end
  if not world.index_of(app.holders, destination) then
    table.insert(app.holders, destination)
  end
  local refusal = walk.attempt({
    -- A broker of the source that has not heard of its stop reports a loop.
    INVALID_MIRROR = app.started[link.source],
    TOPIC_ALREADY_EXISTS = any_topic(app, apps.has_namesake),
    INVALID_PARTITIONS = any_topic(app, function(each)
      return each.has_grown or apps.has_namesake(each)
    end),
  }, link.handle.start, link.handle, { topics = topic and topic.name or app.name .. "-.*" })
  link.was_refused = link.was_refused or refusal ~= nil
  return refusal
end

---@param link Link
---@param verb "pause"|"resume"|"recover"|"stop"
---@param topic Topic? all unless given
---@return string? refusal
function mirrors.steer(link, verb, topic)
  world.note("%s %s for %s", verb:gsub("^.", string.upper), link, topic or "all topics")
  return walk.attempt({
    -- The mirror may not have found it yet, or was refused it.
    TOPIC_NOT_IN_CLUSTER_MIRROR = topic ~= nil or verb == "recover",
    -- A topic whose start was refused is still stopped.
    INVALID_CLUSTER_MIRROR_STATE = link.was_refused and verb ~= "stop",
  }, link.handle[verb], link.handle, { topics = topic and topic.name })
end

---@param link Link
function mirrors.stop(link)
  mirrors.steer(link, "stop")
  link.is_running, link.paused, link.stopped = false, {}, {}
end

---@param link Link
function mirrors.resume(link)
  mirrors.steer(link, "resume")
  link.paused = {}
end

---Once the faults are over: has every running mirror go on, whatever it must cut for that.
---@param app App
function mirrors.repair(app)
  for _, link in ipairs(mirrors.running(app)) do
    if next(link.paused) then
      mirrors.resume(link)
    end
    if #link.handle:describe { failed = true } > 0 then
      link.was_repaired = true
      mirrors.steer(link, "recover")
    end
  end
end

---@param link Link
---@return table<string, integer> # how many partitions of each topic are MIRRORING
local function count_mirroring(link)
  local counts = {}
  for _, row in ipairs(link.handle:describe()) do
    counts[row.topic] = (counts[row.topic] or 0) + (row.state == "MIRRORING" and 1 or 0)
  end
  return counts
end

---Once all has settled: a topic that is wholly MIRRORING and never lost its oldest records is the
---same on both clusters, byte for byte.
---@param app App
function mirrors.expect_copies(app)
  for _, link in ipairs(mirrors.running(app)) do
    local counts = count_mirroring(link)
    -- A recovery may have begun only since. It is MIRRORING until it has caught up or failed again.
    if link.was_repaired then
      sim.settle()
      for name, count in pairs(count_mirroring(link)) do
        counts[name] = math.min(counts[name] or 0, count)
      end
    end
    for _, topic in ipairs(app.topics) do
      local count = link.source:partition_count(topic.name)
      local is_whole = count > 0 and count == link.destination:partition_count(topic.name)
      if not topic.is_trimmed and is_whole and counts[topic.name] == count then
        sim.expect_same_log(link.source, link.destination, topic.name)
      end
    end
  end
end

return mirrors
