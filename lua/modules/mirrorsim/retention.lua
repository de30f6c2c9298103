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
  return admin.call(self, "delete_records", {
    api = "DeleteRecords",
    body = { topics = { { name = topic, partitions = partitions } }, timeout_ms = admin.WAIT_MS },
    route = { topic = topic, partition = partition },
  }).topics[1].partitions[1].low_watermark
end

return Cluster
