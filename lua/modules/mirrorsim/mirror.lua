-- Cluster mirrors, with a method for each action of kafka-cluster-mirrors. The broker does the
-- waiting, and each command is safe to repeat.
local admin = require "mirrorsim.admin"
local check = require "mirrorsim.check"
local errors = require "mirrorsim.errors"
local native = require "mirrorsim.native"
local nodes = require "mirrorsim.nodes"
local object = require "mirrorsim.object"
local placement = require "mirrorsim.placement"
local tasks = require "mirrorsim.tasks"
local units = require "mirrorsim.units"

---@class Cluster
local Cluster = nodes.Cluster

---@class Mirror
---@field name string
---@field cluster Cluster the destination
---@field source Cluster
---@field package _history integer
local Mirror = object.class "mirror"

local COMMAND_WAIT_MS = 15000
local DESCRIBE_US = 10 * units.SECOND

--- A list, or one string with commas between the patterns. A comma in brackets belongs to one.
---@type Check
local function check_patterns(value, what)
  if type(value) == "table" then
    return check.list(check.name)(value, what)
  end
  local function hide_commas(text) return (text:gsub(",", "\0")) end
  local patterns = {}
  local hidden = check.name(value, what):gsub("%b{}", hide_commas):gsub("%b[]", hide_commas)
  for pattern in hidden:gmatch "[^,%s][^,]*" do
    table.insert(patterns, (pattern:gsub("%s+$", ""):gsub("\0", ",")))
  end
  return check.list(check.name)(patterns, what)
end

---@class MirrorListing
---@field mirror string
---@field topics string[]
---@field sourceClusterId string
---@field sourceBootstrapServer string

--- What `kafka-cluster-mirrors --list` shows, sorted by name.
---@return MirrorListing[]
function Cluster:mirrors()
  local rows = {}
  local response = admin.call(self, "mirrors", { api = "ListClusterMirrors", body = {} })
  for i, mirror in ipairs(response.mirrors) do
    table.sort(mirror.topic_names)
    rows[i] = {
      mirror = mirror.mirror_name,
      topics = mirror.topic_names,
      sourceClusterId = mirror.source_cluster_id,
      sourceBootstrapServer = mirror.source_bootstrap,
    }
  end
  table.sort(rows, function(a, b) return a.mirror < b.mirror end)
  return rows
end

local creation_count = 0

--- A uuid by which the controller tells a repeated creation from a second one.
---@return string
local function next_request_id()
  creation_count = creation_count + 1
  return ("%021dA"):format(creation_count)
end

--- The settings with which a mirror reaches its source.
---@param source Cluster
---@param user string?
---@return { name: string, value: string }[]
local function way_to(source, user)
  if not user then
    return { { name = "bootstrap.servers", value = source._bootstrap } }
  end
  local password = source._passwords[user]
  if not password then
    errors.unknown("create_mirror", "user of " .. source.name, user, source._passwords)
  end
  local login = ('%s required username="%s" password="%s";'):format(
    "org.apache.kafka.common.security.scram.ScramLoginModule",
    user:gsub('["\\]', "\\%0"), (password:gsub('["\\]', "\\%0")))
  return {
    { name = "bootstrap.servers", value = source._users_bootstrap },
    { name = "security.protocol", value = "SASL_PLAINTEXT" },
    { name = "sasl.mechanism", value = "SCRAM-SHA-256" },
    { name = "sasl.jaas.config", value = login },
  }
end

--- Defines a mirror into this cluster. Nothing is copied until it is started. It reads as `user`,
--- who is one of the source's.
---@param name string
---@param options { source: Cluster, user: string?, config: table<string, string|number|boolean>? }
---@return Mirror
function Cluster:create_mirror(name, options)
  check.name(name, "create_mirror: the name")
  local checks = { source = nodes.check_cluster, user = check.name, config = units.config }
  local checked = check.options(options, "create_mirror", checks, { "source" })
  local source, given = checked.source, checked.config or {}
  local config = way_to(source, checked.user)
  table.move(given, 1, #given, #config + 1, config)
  local body = { mirror_name = name, configs = config, timeout_ms = COMMAND_WAIT_MS }
  body.request_id = next_request_id()
  admin.call(self, "create_mirror", { api = "CreateClusterMirror", body = body })
  local history = native.tell_mirror_created(self._index, name, source._index, config)
  return object.new(Mirror, { name = name, cluster = self, source = source, _history = history })
end

---@param mirror Mirror
---@param what string the call
---@param request Request
---@return string[] topics that it touched
local function command(mirror, what, request)
  request.body.mirror_name, request.body.timeout_ms = mirror.name, COMMAND_WAIT_MS
  local names = {}
  for i, topic in ipairs(admin.call(mirror.cluster, what, request).topics) do
    names[i] = topic.name
  end
  table.sort(names)
  return names
end

--- Starts mirroring the topics whose whole names match. Returns their names once they exist here.
---@param options { topics: string|string[]|nil, exclude: string|string[]|nil }?
---@return string[]
function Mirror:start(options)
  local checks = { topics = check_patterns, exclude = check_patterns }
  local checked = check.options(options, "start", checks)
  placement.await_boot(self.cluster)
  native.tell_mirror_start(self._history)
  return command(self, "start", {
    api = "StartMirrorTopics",
    body = { topic_patterns = checked.topics, exclude_patterns = checked.exclude },
    retries = placement.retries(self.cluster, 1),
  })
end

--- Fails over: stops those topics, or all. Returns their names once they are writable.
---@param options { topics: string|string[]|nil }?
---@return string[]
function Mirror:stop(options)
  local checked = check.options(options, "stop", { topics = check_patterns })
  native.tell_mirror_stop(self._history)
  local body = { topic_patterns = checked.topics }
  return command(self, "stop", { api = "StopMirrorTopics", body = body })
end

--- An offset or lag that could not be had is -1.
---@class MirrorRow
---@field mirror string
---@field topic string
---@field partition integer
---@field sourceOffset integer
---@field destinationOffset integer
---@field lag integer
---@field state MirrorState
---@field retryAttempt integer
---@field errorMessage string?

---@param mirror Mirror
---@param include_offsets boolean
---@return Request
local function description_request(mirror, include_offsets)
  local body = { mirror_names = { mirror.name }, include_offsets = include_offsets }
  return { api = "DescribeClusterMirrors", body = body }
end

---@param mirror Mirror
---@param partition table of the response
---@return MirrorRow
local function row_of(mirror, partition)
  local source, destination = partition.source_offset, partition.destination_offset
  return {
    mirror = mirror.name,
    topic = partition.topic_name,
    partition = partition.partition_index,
    sourceOffset = source,
    destinationOffset = destination,
    lag = (source < 0 or destination < 0) and -1 or math.max(0, source - destination),
    state = partition.state,
    retryAttempt = partition.retry_attempt,
    errorMessage = partition.error_message,
  }
end

--- A row for each partition, or each failed one, as `--describe --json` gives them.
---@param options { failed: boolean? }?
---@return MirrorRow[]
function Mirror:describe(options)
  local only_failed = check.options(options, "describe", { failed = check.flag }).failed
  local rows = {}
  local response = admin.call(self.cluster, "describe", description_request(self, true))
  for _, partition in ipairs(response.mirrors[1].partitions) do
    if partition.state == "FAILED" or not only_failed then
      table.insert(rows, row_of(self, partition))
    end
  end
  table.sort(rows, function(a, b)
    return a.topic < b.topic or (a.topic == b.topic and a.partition < b.partition)
  end)
  return rows
end

---@param mirror Mirror
---@param state MirrorState
---@return boolean
---@return string? reason
local function is_wholly_in(mirror, state)
  local request = description_request(mirror, false)
  local response, failure = admin.send(mirror.cluster, request, DESCRIBE_US)
  if failure or not response then
    native.disconnect(mirror.cluster._index)
    return false, "describing it gives " .. (failure --[[@as Failure]]).code
  end
  for _, row in ipairs(response.mirrors[1].partitions) do
    if row.state ~= state then
      local why = row.error_message and " (" .. row.error_message .. ")" or ""
      return false, ("%s-%d is %s%s"):format(row.topic_name, row.partition_index, row.state, why)
    end
  end
  return #response.mirrors[1].partitions > 0, "it has no partitions"
end

--- Waits until every partition is in the state. To catch a brief one, use sim.on.
---@param state MirrorState
---@param timeout Duration?
function Mirror:await_state(state, timeout)
  check.mirror_state(state, "await_state: the state")
  local what = ("mirror '%s' to be %s"):format(self.name, state)
  tasks.await(what, function() return is_wholly_in(self, state) end, timeout)
end

--- Waits until it is MIRRORING, holds all that the source has committed by now, and is under a
--- second behind.
---@param timeout Duration?
function Mirror:await_caught_up(timeout)
  local since_us, what = native.now(), ("mirror '%s' to catch up"):format(self.name)
  tasks.await(what, function() return native.is_caught_up(self._history, since_us) end, timeout)
end

return Mirror
