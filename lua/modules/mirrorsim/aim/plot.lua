-- A plot is one task's series of faults on one cluster. It has a fixed length, at the end of which
-- all that it injected heals. Nothing that it waits for need happen, and any fault may be skipped.
local draw = require "mirrorsim.aim.draw"
local events = require "mirrorsim.events"
local files = require "mirrorsim.aim.files"
local native = require "mirrorsim.native"
local traffic = require "mirrorsim.aim.traffic"
local units = require "mirrorsim.units"

--- What the plots of one chaos share.
---@class Campaign
---@field group integer all of its faults
---@field targets Node[]
---@field is_target table<integer, true> by position
---@field adopt_clients fun() makes targets of the clients that are new, if all are to be hit
---@field kinds table<string, true>
---@field is_survivable boolean
---@field sightings table<string, integer> how often ambushes have seen each moment

--- A partition of the plot's cluster.
---@class Spot
---@field topic string
---@field partition integer

---@class Plot
---@field campaign Campaign
---@field cluster Cluster
---@field group integer its faults
local Plot = {}
Plot.__index = Plot

---@param seconds number
---@return integer
function Plot.microseconds(seconds)
  return math.floor(seconds * units.SECOND)
end

---@param campaign Campaign
---@param cluster Cluster
---@param seconds number its length
---@return Plot
function Plot.new(campaign, cluster, seconds)
  local group = native.fault_group()
  native.add_to_group(campaign.group, group)
  native.heal(group, Plot.microseconds(seconds))
  return setmetatable({ campaign = campaign, cluster = cluster, group = group }, Plot)
end

---@return boolean
function Plot:is_on()
  return native.is_fault_active(self.group)
end

--- Has the fault end with the plot, or after that long if it is sooner.
---@param fault integer
---@param seconds number?
---@return integer
function Plot:own(fault, seconds)
  native.add_to_group(self.group, fault)
  if seconds then
    native.heal(fault, Plot.microseconds(seconds))
  end
  return fault
end

---@param fault integer|false|nil
function Plot.heal(fault)
  if fault then
    native.heal(fault)
  end
end

-- ---- Waiting ----

---@param seconds number
function Plot:sleep(seconds)
  if self:is_on() then
    native.wait(native.world_delay(Plot.microseconds(seconds)))
  end
end

--- Blocks until `arm`'s argument is called or the time is up, and tells which.
---@param seconds number
---@param arm fun(finish: function, is_waiting: fun(): boolean)
---@return boolean
function Plot:_block(seconds, arm)
  local task, has_come, is_over = native.task_id(), false, false
  if self:is_on() then
    arm(function()
      has_come = true
      native.wake(task)
    end, function() return not (has_come or is_over) and self:is_on() end)
    native.wait(Plot.microseconds(seconds))
  end
  is_over = true
  return has_come
end

--- Waits for one of the events, and calls `act` inside it. Tells whether one came in time.
---@param names string[]
---@param seconds number
---@param accepts (fun(event: Event): any)? all of the cluster's unless given
---@param act fun(event: Event)?
---@return boolean
function Plot:at(names, seconds, accepts, act)
  local reactions = {}
  local has_come = self:_block(seconds, function(finish, is_waiting)
    for i, name in ipairs(names) do
      reactions[i] = events.watch(name, { cluster = self.cluster }, function(event)
        if is_waiting() and (not accepts or accepts(event)) then
          finish()
          if act then
            act(event)
          end
        end
      end)
    end
  end)
  for _, reaction in ipairs(reactions) do
    reaction:cancel()
  end
  return has_come
end

--- Likewise for the arrival of a request.
---@param route TrafficRoute
---@param seconds number
---@param act function
---@return boolean
function Plot:at_request(route, seconds, act)
  return self:_block(seconds, function(finish, is_waiting)
    traffic.on_next(route, function()
      if is_waiting() then
        finish()
        act()
      end
    end)
  end)
end

--- Likewise for a change to a file of one of the cluster's targets.
---@param seconds number
---@param accepts fun(moment: string): boolean
---@param act fun(node: Node)
---@return boolean
function Plot:at_file(seconds, accepts, act)
  local cancel
  local has_come = self:_block(seconds, function(finish, is_waiting)
    cancel = files.watch(function(node, moment)
      local is_ours = node.cluster == self.cluster and self:may_hit(node)
      if is_ours and is_waiting() and accepts(moment) then
        finish()
        act(node)
      end
    end)
  end)
  if cancel then
    cancel()
  end
  return has_come
end

--- Waits until the fault has held, delayed or dropped something.
---@param fault integer?
---@param seconds number
---@return boolean
function Plot:await_hit(fault, seconds)
  local POLL = 0.05
  for _ = 1, fault and seconds // POLL or 0 do
    if native.fault_hits(fault --[[@as integer]]) > 0 or not self:is_on() then
      return self:is_on()
    end
    self:sleep(POLL)
  end
  return false
end

---@param place Spot
---@return fun(event: Event): boolean
function Plot.about(place)
  return function(event)
    return event.topic == place.topic and event.partition == place.partition
  end
end

-- ---- Casting ----

---@param node Node?
---@return boolean
function Plot:may_hit(node)
  self.campaign.adopt_clients()
  return node ~= nil and self.campaign.is_target[node._index] == true
end

--- The targets in the cluster, or with `false` the clients among them that are running.
---@param cluster Cluster|false
---@return Node[]
function Plot:targets_in(cluster)
  self.campaign.adopt_clients()
  local found = {}
  for _, node in ipairs(self.campaign.targets) do
    found[#found + 1] = node.cluster == cluster and (cluster or node:is_up()) and node or nil
  end
  return found
end

---@class Roles
---@field leader Node?
---@field replicas Node[]
---@field followers Node[]
---@field in_sync Node[] the followers in the ISR

--- They are all empty if the partition is gone.
---@param place Spot
---@return Roles
function Plot:roles(place)
  local index, brokers = self.cluster._index, self.cluster._brokers
  local roles = { replicas = {}, followers = {}, in_sync = {} }
  if place.partition >= (native.partition_count(index, place.topic) or 0) then
    return roles
  end
  local state = native.partition(index, place.topic, place.partition)
  roles.leader = brokers[state.leader]
  for _, id in ipairs(state.replicas) do
    table.insert(roles.replicas, brokers[id])
    roles.followers[#roles.followers + 1] = id ~= state.leader and brokers[id] or nil
  end
  for _, id in ipairs(state.isr) do
    roles.in_sync[#roles.in_sync + 1] = id ~= state.leader and brokers[id] or nil
  end
  return roles
end

---@param topic string
---@return boolean
function Plot.is_internal(topic)
  return topic:sub(1, 2) == "__"
end

--- A partition that is being written to, since an idle one has nothing to lose. A slow topic is as
--- likely as a fast one, and so is a coordinator's.
---@param spares_internal boolean?
---@return Spot?
function Plot:busy_partition(spares_internal)
  local topics, places = {}, {}
  self:at({ "high_watermark" }, 1, function(event)
    if not (places[event.topic] or spares_internal and Plot.is_internal(event.topic)) then
      table.insert(topics, event.topic)
    end
    places[event.topic] = { topic = event.topic, partition = event.partition }
  end)
  return places[draw.one_of(topics) or false]
end

return Plot
