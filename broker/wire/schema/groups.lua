-- Consumer groups under the classic protocol.
local api, data = ...

api "FindCoordinator" {
  key = 10, versions = "0-6", flexible = 3,
  request = [[
    key string 0-3
    key_type i8 1+
    coordinator_keys []string 4+
  ]],
  response = [[
    throttle_time_ms i32 1+
    error_code i16 0-3
    error_message string? 1-3
    node_id i32 0-3
    host string 0-3
    port i32 0-3
    coordinators []coordinator 4+
      key string
      node_id i32
      host string
      port i32
      error_code i16
      error_message string?
  ]],
}

api "JoinGroup" {
  key = 11, versions = "0-9", flexible = 6,
  request = [[
    group_id string
    session_timeout_ms i32
    rebalance_timeout_ms i32 1+ = -1
    member_id string
    group_instance_id string? 5+
    protocol_type string
    protocols []protocol
      name string
      metadata bytes
    reason string? 8+
  ]],
  response = [[
    throttle_time_ms i32 2+
    error_code i16
    generation_id i32 = -1
    protocol_type string? 7+
    protocol_name string null=7+
    leader string
    skip_assignment bool 9+
    member_id string
    members []member
      member_id string
      group_instance_id string? 5+
      metadata bytes
  ]],
}

api "SyncGroup" {
  key = 14, versions = "0-5", flexible = 4,
  request = [[
    group_id string
    generation_id i32
    member_id string
    group_instance_id string? 3+
    protocol_type string? 5+
    protocol_name string? 5+
    assignments []assignment
      member_id string
      assignment bytes
  ]],
  response = [[
    throttle_time_ms i32 1+
    error_code i16
    protocol_type string? 5+
    protocol_name string? 5+
    assignment bytes
  ]],
}

api "Heartbeat" {
  key = 12, versions = "0-4", flexible = 4,
  request = [[
    group_id string
    generation_id i32
    member_id string
    group_instance_id string? 3+
  ]],
  response = [[
    throttle_time_ms i32 1+
    error_code i16
  ]],
}

api "LeaveGroup" {
  key = 13, versions = "0-5", flexible = 4,
  request = [[
    group_id string
    member_id string 0-2
    members []member 3+
      member_id string
      group_instance_id string?
      reason string? 5+
  ]],
  response = [[
    throttle_time_ms i32 1+
    error_code i16
    members []member 3+
      member_id string
      group_instance_id string?
      error_code i16
  ]],
}

api "OffsetCommit" {
  key = 8, versions = "2-10", flexible = 8,
  request = [[
    group_id string
    generation_id_or_member_epoch i32 = -1
    member_id string
    group_instance_id string? 7+
    retention_time_ms i64 2-4 = -1
    topics []topic
      name string 2-9
      topic_id uuid 10+
      partitions []partition
        partition_index i32
        committed_offset i64
        committed_leader_epoch i32 6+ = -1
        committed_metadata raw_string?
  ]],
  response = [[
    throttle_time_ms i32 3+
    topics []topic
      name string 2-9
      topic_id uuid 10+
      partitions []partition
        partition_index i32
        error_code i16
  ]],
}

api "OffsetFetch" {
  key = 9, versions = "1-10", flexible = 6,
  request = [[
    group_id string 1-7
    topics []topic 1-7 null=2+
      name string
      partition_indexes []i32
    groups []group 8+
      group_id string
      member_id string? 9+
      member_epoch i32 9+ = -1
      topics []group_topic?
        name string 8-9
        topic_id uuid 10+
        partition_indexes []i32
    require_stable bool 7+
  ]],
  response = [[
    throttle_time_ms i32 3+
    topics []topic 1-7
      name string
      partitions []partition
        partition_index i32
        committed_offset i64
        committed_leader_epoch i32 5+ = -1
        metadata raw_string?
        error_code i16
    error_code i16 2-7
    groups []group 8+
      group_id string
      topics []group_topic
        name string 8-9
        topic_id uuid 10+
        partitions []group_partition
          partition_index i32
          committed_offset i64
          committed_leader_epoch i32 = -1
          metadata raw_string?
          error_code i16
      error_code i16
  ]],
}

api "ListGroups" {
  key = 16, versions = "0-5", flexible = 3,
  request = [[
    states_filter []string 4+
    types_filter []string 5+
    wants_shards bool 3+ tag=12790 -- ours: for a mirror that must not miss a group
  ]],
  response = [[
    throttle_time_ms i32 1+
    error_code i16
    groups []group
      group_id string
      protocol_type string
      group_state string 4+
      group_type string 5+
    shard_count i32 3+ tag=12790 -- ours, if asked for: the partitions of __consumer_offsets
    shards []i32 3+ tag=12791 -- and those of them that this list covers
  ]],
}

api "DescribeGroups" {
  key = 15, versions = "0-6", flexible = 5,
  request = [[
    groups []string
    include_authorized_operations bool 3+
  ]],
  response = [[
    throttle_time_ms i32 1+
    groups []group
      error_code i16
      error_message string? 6+
      group_id string
      group_state string
      protocol_type string
      protocol_data string
      members []member
        member_id string
        group_instance_id string? 4+
        client_id string
        client_host string
        member_metadata bytes
        member_assignment bytes
      authorized_operations i32 3+ = INT32_MIN
  ]],
}

api "DeleteGroups" {
  key = 42, versions = "0-2", flexible = 2,
  request = [[
    groups_names []string
  ]],
  response = [[
    throttle_time_ms i32
    results []result
      group_id string
      error_code i16
  ]],
}

api "OffsetDelete" {
  key = 47, versions = "0",
  request = [[
    group_id string
    topics []topic
      name string
      partitions []partition
        partition_index i32
  ]],
  response = [[
    error_code i16
    throttle_time_ms i32
    topics []topic
      name string
      partitions []partition
        partition_index i32
        error_code i16
  ]],
}

data "ConsumerProtocolSubscription" {
  versions = "0-3",
  fields = [[
    topics []string
    user_data bytes?
    owned_partitions []topic 1+
      topic string
      partitions []i32
    generation_id i32 2+ = -1
    rack_id string? 3+
  ]],
}

data "ConsumerProtocolAssignment" {
  versions = "0-3",
  fields = [[
    assigned_partitions []topic
      topic string
      partitions []i32
    user_data bytes?
  ]],
}
