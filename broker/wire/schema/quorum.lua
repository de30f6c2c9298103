-- The metadata quorum. Its replicas copy the log with Fetch.
local api = ...

api "Vote" {
  key = 52, versions = "0-2", flexible = 0, internal = true,
  request = [[
    cluster_id string?
    voter_id i32 1+ = -1
    topics []topic
      topic_name string
      partitions []partition
        partition_index i32
        replica_epoch i32
        replica_id i32
        replica_directory_id uuid 1+
        voter_directory_id uuid 1+
        last_offset_epoch i32
        last_offset i64
        pre_vote bool 2+
  ]],
  response = [[
    error_code i16
    topics []topic
      topic_name string
      partitions []partition
        partition_index i32
        error_code i16
        leader_id i32
        leader_epoch i32
        vote_granted bool
    node_endpoints []node_endpoint 1+ tag=0
      node_id i32
      host string
      port u16
  ]],
}

api "BeginQuorumEpoch" {
  key = 53, versions = "0-1", flexible = 1, internal = true,
  request = [[
    cluster_id string?
    voter_id i32 1+ = -1
    topics []topic
      topic_name string
      partitions []partition
        partition_index i32
        voter_directory_id uuid 1+
        leader_id i32
        leader_epoch i32
    leader_endpoints []leader_endpoint 1+
      name string
      host string
      port u16
  ]],
  response = [[
    error_code i16
    topics []topic
      topic_name string
      partitions []partition
        partition_index i32
        error_code i16
        leader_id i32
        leader_epoch i32
    node_endpoints []node_endpoint 1+ tag=0
      node_id i32
      host string
      port u16
  ]],
}

api "EndQuorumEpoch" {
  key = 54, versions = "0", flexible = 1, internal = true,
  request = [[
    cluster_id string?
    topics []topic
      topic_name string
      partitions []partition
        partition_index i32
        leader_id i32
        leader_epoch i32
        preferred_successors []i32
  ]],
  response = [[
    error_code i16
    topics []topic
      topic_name string
      partitions []partition
        partition_index i32
        error_code i16
        leader_id i32
        leader_epoch i32
  ]],
}

api "FetchSnapshot" {
  key = 59, versions = "0-1", flexible = 0, internal = true,
  request = [[
    cluster_id string? tag=0
    replica_id i32 = -1
    max_bytes i32 = INT32_MAX
    topics []topic
      name string
      partitions []partition
        partition i32
        current_leader_epoch i32
        snapshot_id snapshot_id
          end_offset i64
          epoch i32
        position i64
        replica_directory_id uuid 1+ tag=0
  ]],
  response = [[
    throttle_time_ms i32
    error_code i16
    topics []topic
      name string
      partitions []partition
        index i32
        error_code i16
        snapshot_id snapshot_id
          end_offset i64
          epoch i32
        current_leader current_leader tag=0
          leader_id i32
          leader_epoch i32
        size i64
        position i64
        unaligned_records records
    node_endpoints []node_endpoint 1+ tag=0
      node_id i32
      host string
      port u16
  ]],
}
