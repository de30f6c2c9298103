-- The scenario as a transactional producer. The checkers are told of all that it does.
local admin = require "mirrorsim.admin"
local batches = require "mirrorsim.batches"
local building = require "mirrorsim.cluster"
local check = require "mirrorsim.check"
local native = require "mirrorsim.native"
local nodes = require "mirrorsim.nodes"
local object = require "mirrorsim.object"
local releases = require "mirrorsim.releases"
local units = require "mirrorsim.units"

---@class Cluster
local Cluster = nodes.Cluster

--- One producer of a transactional id. A transaction begins with the first write after an end.
---@class Transaction
---@field id string
---@field flow 1|2
---@field producer_id integer
---@field producer_epoch integer
---@field _cluster Cluster
---@field _timeout_ms integer
---@field _open integer|false the running transaction, as the history knows it
---@field _added table<string, true> partitions and groups that the running one has added
---@field _sequences table<string, integer> the next one of each partition
---@field _has_gap boolean a batch failed, so the sequences need a new epoch
local Transaction = object.class "transaction"

--- The last versions before KIP-890, by which a broker knows the flow.
local OLDER_VERSIONS = { Produce = 11, AddPartitionsToTxn = 3, TxnOffsetCommit = 4, EndTxn = 4 }
local DEFAULT_TIMEOUT_MS = 60000

---@param self Transaction
---@param api string
---@return integer?
local function max_version(self, api)
  return self.flow == 1 and OLDER_VERSIONS[api] or nil
end

--- A request in the producer's name: to the group's coordinator if one is given, else to its own.
---@param self Transaction
---@param api string
---@param body table
---@param options { timeout: integer?, group: string? } checked
---@return Request
local function request_of(self, api, body, options)
  body.transactional_id = self.id
  body.producer_id, body.producer_epoch = self.producer_id, self.producer_epoch
  local route = { group = options.group, max_version = max_version(self, api) }
  route.transactional_id = not options.group and self.id or nil
  return { api = api, body = body, route = route, timeout_us = options.timeout }
end

---@param self Transaction
---@param answer { producer_id: integer, producer_epoch: integer }
local function take_identity(self, answer)
  if answer.producer_id ~= self.producer_id or answer.producer_epoch ~= self.producer_epoch then
    self.producer_id, self.producer_epoch = answer.producer_id, answer.producer_epoch
    self._sequences, self._has_gap = {}, false
  end
end

--- Gets an epoch, or with one in hand the next (KIP-360).
---@param self Transaction
---@param what string the call
local function initialize(self, what)
  local body = { transaction_timeout_ms = self._timeout_ms }
  take_identity(self, admin.call(self._cluster, what, request_of(self, "InitProducerId", body, {})))
end

---@param cluster Cluster
---@return 1|2
local function flow_of(cluster)
  local body = { client_software_name = "scenario", client_software_version = "1" }
  local answer = admin.call(cluster, "transaction", { api = "ApiVersions", body = body })
  for _, feature in ipairs(answer.finalized_features or {}) do
    if feature.name == "transaction.version" and feature.max_version_level >= 2 then
      return 2
    end
  end
  return 1
end

---@class TransactionOptions
---@field flow 1|2|nil the older flow or KIP-890's; as the cluster's feature says unless given
---@field timeout Duration? transaction.timeout.ms; one minute unless given

--- Starts a producer of this transactional id, which fences every earlier one.
---@param id string
---@param options TransactionOptions?
---@return Transaction
function Cluster:transaction(id, options)
  check.name(id, "transaction: the id")
  local checks = { flow = check.integer(1, 2), timeout = units.milliseconds }
  local checked = check.options(options, "transaction", checks)
  if checked.flow == 2 then
    releases.demand(self, "transaction", "transaction flow 2")
  end
  local transaction = object.new(Transaction, {
    id = id,
    flow = checked.flow or flow_of(self),
    producer_id = -1,
    producer_epoch = -1,
    _cluster = self,
    _timeout_ms = checked.timeout or DEFAULT_TIMEOUT_MS,
    _open = false,
    _added = {},
    _sequences = {},
    _has_gap = false,
  })
  initialize(transaction, "transaction")
  return transaction
end

--- Begins a transaction unless one runs. The older flow must then add what it will write to.
---@param self Transaction
---@param what string the call
---@param key string names the partition or the group
---@param adding Request
---@return integer
local function enter(self, what, key, adding)
  local open = self._open or native.tell_transaction_begun(self._cluster._index, self)
  local added = self._added
  self._open = open
  if self.flow == 1 and not added[key] then
    admin.call(self._cluster, what, adding)
    added[key] = true
  end
  return open
end

--- A copy of these requests that got no answer can still hit a later transaction.
---@param self Transaction
---@param open integer
---@param what "commit"|"abort"|"send_offsets"
---@param request Request
---@return table
local function call_and_tell(self, open, what, request)
  local response, failure = admin.try(self._cluster, request)
  native.tell_transaction_unanswered(open, what, request.unanswered_count)
  return response or admin.raise(what, failure --[[@as Failure]])
end

--- Writes the records as one batch, and returns the offset of the first.
---@param topic string
---@param partition integer
---@param records { key: string?, value: string? }[]
---@param options { compression: Compression?, timeout: Duration? }? `timeout` limits the retries
---@return integer
function Transaction:produce(topic, partition, records, options)
  building.partition(self._cluster, "produce", topic, partition)
  records = batches.check_records(records, "produce: records")
  local checks = { compression = check.compression, timeout = units.duration }
  local checked = check.options(options, "produce", checks)
  local key = ("partition %s-%d"):format(topic, partition)
  local adding = { topics = { { name = topic, partitions = { partition } } } }
  local open = enter(self, "produce", key, request_of(self, "AddPartitionsToTxn", adding, checked))
  local sequences = self._sequences
  local sequence = sequences[key] or 0
  sequences[key] = sequence + #records
  local offset, failure = batches.send(self._cluster, {
    topic = topic,
    partition = partition,
    batch = native.build_batch(records, {
      compression = checked.compression,
      producer_id = self.producer_id,
      producer_epoch = self.producer_epoch,
      sequence = sequence,
      transactional = true,
    }),
    acks = -1,
    timeout_us = checked.timeout,
    max_version = max_version(self, "Produce"),
    transactional_id = self.id,
    transaction = open,
  })
  self._has_gap = self._has_gap or (not offset and sequences == self._sequences)
  return offset or admin.raise("produce", failure --[[@as Failure]])
end

local OFFSET_OPTIONS =
  { member_id = check.bytes, generation = check.integer(-1), timeout = units.duration }

--- Commits a group's offset as a part of the transaction.
---@param group string
---@param topic string
---@param partition integer
---@param offset integer
---@param options { member_id: string?, generation: integer?, timeout: Duration? }?
function Transaction:send_offsets(group, topic, partition, offset, options)
  check.name(group, "send_offsets: the group")
  building.partition(self._cluster, "send_offsets", topic, partition)
  offset = check.integer(0, math.maxinteger)(offset, "send_offsets: the offset")
  local checked = check.options(options, "send_offsets", OFFSET_OPTIONS)
  local adding = request_of(self, "AddOffsetsToTxn", { group_id = group }, checked)
  local open = enter(self, "send_offsets", "group " .. group, adding)
  local told = { group = group, topic = topic, partition = partition, offset = offset }
  native.tell_transaction_offset(open, told)
  local partitions = { { partition_index = partition, committed_offset = offset } }
  checked.group = group
  call_and_tell(self, open, "send_offsets", request_of(self, "TxnOffsetCommit", {
    group_id = group,
    member_id = checked.member_id or "",
    generation_id = checked.generation,
    topics = { { name = topic, partitions = partitions } },
  }, checked))
end

---@param self Transaction
---@param what "commit"|"abort"
---@param options table?
local function finish(self, what, options)
  local checked = check.options(options, what, { timeout = units.duration })
  local open, is_commit = self._open, what == "commit"
  if not open then
    return
  end
  native.tell_transaction_end(open, "sent", is_commit)
  local request = request_of(self, "EndTxn", { committed = is_commit }, checked)
  local answer = call_and_tell(self, open, what, request)
  native.tell_transaction_end(open, "acked", is_commit)
  self._open, self._added = false, {}
  if answer.producer_id >= 0 then
    take_identity(self, answer)
  elseif self._has_gap then
    initialize(self, what)
  end
end

--- Returns once the coordinator has decided, which may be before the markers are written.
---@param options { timeout: Duration? }? how long to retry
function Transaction:commit(options)
  finish(self, "commit", options)
end

--- Returns once the coordinator has decided, which may be before the markers are written.
---@param options { timeout: Duration? }? how long to retry
function Transaction:abort(options)
  finish(self, "abort", options)
end

---@class TransactionDescription
---@field state string Kafka's name for it, such as "Ongoing"
---@field producer_id integer
---@field producer_epoch integer
---@field partitions string[] as "orders-0", sorted

--- As its coordinator describes the transactional id, or nil if it knows none such.
---@param id string
---@return TransactionDescription?
function Cluster:describe_transaction(id)
  check.name(id, "describe_transaction: the id")
  local response, failure = admin.try(self, {
    api = "DescribeTransactions",
    body = { transactional_ids = { id } },
    route = { transactional_id = id },
  })
  if failure and failure.code ~= "TRANSACTIONAL_ID_NOT_FOUND" then
    admin.raise("describe_transaction", failure)
  end
  if not response then
    return nil
  end
  local found, partitions = response.transaction_states[1], {}
  for _, topic in ipairs(found.topics) do
    for _, index in ipairs(topic.partitions) do
      table.insert(partitions, topic.topic .. "-" .. index)
    end
  end
  table.sort(partitions)
  return {
    state = found.transaction_state,
    producer_id = found.producer_id,
    producer_epoch = found.producer_epoch,
    partitions = partitions,
  }
end

return Cluster
