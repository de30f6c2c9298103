-- Removing a partition's oldest records.
local admin = require "mirrorsim.admin"
local building = require "mirrorsim.cluster"
local check = require "mirrorsim.check"
local native = require "mirrorsim.native"
local nodes = require "mirrorsim.nodes"

---@class Cluster
local Cluster = nodes.Cluster

--- Deletes the records below an offset. Returns the low watermark, once every live replica has
--- reached it.
---@param topic string
---@param partition integer
---@param before integer? the high watermark if it is -1 or not given
---@return integer
function Cluster:delete_records(topic, partition, before)
  building.partition(self, "delete_records", topic, partition)
  before = check.integer(-1, math.maxinteger)(before or -1, "delete_records: the offset")
  -- A number, so that a repeat of the request deletes no more than the first.
  if before == -1 then
    before = self:offsets(topic, partition).high_watermark
  end
  native.tell_records_deletion(self._index, topic, partition, before)
  local partitions = { { partition_index = partition, offset = before } }
  -- A deposed leader refuses what its successor has committed, so only the real one is believed.
  local is_doubted, asked_leader = false, nil
  return admin.call(self, "delete_records", {
    api = "DeleteRecords",
    body = { topics = { { name = topic, partitions = partitions } }, timeout_ms = admin.WAIT_MS },
    route = function()
      asked_leader = is_doubted and self:leader(topic, partition) or nil
      return asked_leader and { broker = asked_leader.id }
        or { topic = topic, partition = partition }
    end,
    retries = function(failure)
      if failure.code == "OFFSET_OUT_OF_RANGE" and not asked_leader then
        is_doubted = true
        return true
      end
      return nil
    end,
  }).topics[1].partitions[1].low_watermark
end

return Cluster
