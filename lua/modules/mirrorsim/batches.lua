-- The scenario's own batches: checking their records, and sending one.
local admin = require "mirrorsim.admin"
local check = require "mirrorsim.check"
local native = require "mirrorsim.native"

local batches = {}

--- The newest that takes a topic by name.
local PRODUCE_VERSION = 12

batches.check_records = check.list(function(record, what)
  if type(record) ~= "table" or record[1] ~= nil then
    check.refuse(record, what, 'a record with named fields, such as { key = "k", value = "v" }')
  end
  return check.options(record, what, { key = check.bytes, value = check.bytes })
end)

---@class Sending
---@field topic string
---@field partition integer
---@field batch string
---@field acks integer
---@field timeout_us integer?
---@field max_version integer?
---@field transactional_id string?
---@field transaction integer? as the history knows it

--- Gives the offset of the first record, which is -1 with acks = 0, or else a failure.
---@param cluster Cluster
---@param sending Sending
---@return integer?
---@return Failure?
function batches.send(cluster, sending)
  local topic, partition, acks = sending.topic, sending.partition, sending.acks
  local sent = native.tell_batch_sent(cluster._index, topic, partition, sending.batch, acks)
  if sending.transaction then
    native.tell_transaction_wrote(sending.transaction, sent)
  end
  local data = { name = topic, partition_data = { { index = partition, records = sending.batch } } }
  local response, failure = admin.try(cluster, {
    api = "Produce",
    body = {
      transactional_id = sending.transactional_id,
      acks = acks,
      timeout_ms = admin.WAIT_MS,
      topic_data = { data },
    },
    route = {
      topic = topic,
      partition = partition,
      max_version = sending.max_version or PRODUCE_VERSION,
      has_no_response = acks == 0,
    },
    timeout_us = sending.timeout_us,
  })
  local offset = response
    and (acks == 0 and -1 or response.responses[1].partition_responses[1].base_offset)
  native.tell_batch_answered(sent, offset)
  return offset, failure
end

return batches
