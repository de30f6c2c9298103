-- What a cluster that plays an older release of Kafka cannot do, and how its operator gets by.
local errors = require "mirrorsim.errors"

local releases = {}

releases.NAMES = { "2.0", "2.1", "2.8", "3.9", "current" }

local RANKS = {}
for rank, name in ipairs(releases.NAMES) do
  RANKS[name] = rank
end

--- The first of those releases that has each feature.
local SINCE = {
  ["static members"] = "2.8",
  ["exactly-once processing by a group"] = "2.8",
  ["the consumer protocol of KIP-848"] = "current",
  ["transaction flow 2"] = "current",
  ["cluster mirrors"] = "current",
}

--- The first release that takes each of these from a client. Before it, an operator's tools wrote
--- to ZooKeeper, for which the brokers' own listener stands in. The last two are the harness's own.
local SERVED_SINCE = {
  AlterClientQuotas = "2.8",
  AlterPartitionReassignments = "2.8",
  AlterUserScramCredentials = "2.8",
  DeleteTopics = "2.8", -- by id
  DescribeClientQuotas = "2.8",
  ElectLeaders = "2.8",
  IncrementalAlterConfigs = "2.8",
  ListPartitionReassignments = "2.8",
  BumpLeaderEpochs = "current",
  ConfirmMetadata = "current",
}

--- Raises an error unless the cluster's release has the feature.
---@param cluster Cluster
---@param what string the call
---@param feature string a key of SINCE
function releases.demand(cluster, what, feature)
  if RANKS[cluster.version] < RANKS[SINCE[feature]] then
    local format = "%s: UNSUPPORTED_VERSION: %s is Kafka %s, which lacks %s"
    errors.raise(format, what, cluster.name, cluster.version, feature)
  end
end

--- Whether an operator's request must go to the brokers' own listener.
---@param cluster Cluster
---@param api string
---@return boolean
function releases.needs_back_door(cluster, api)
  return SERVED_SINCE[api] ~= nil and RANKS[cluster.version] < RANKS[SERVED_SINCE[api]]
end

return releases
