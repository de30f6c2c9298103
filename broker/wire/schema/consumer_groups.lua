-- Consumer groups under the protocol of KIP-848, and what their coordinators store.
local api, data = ...

data "TopicPartitions" {
  versions = "0", flexible = 0,
  fields = [[
    topic_id uuid
    partitions []i32
  ]],
}

api "ConsumerGroupHeartbeat" {
  key = 68, versions = "0-1", flexible = 0,
  request = [[
    group_id string
    member_id string
    member_epoch i32
    instance_id string?
    rack_id string?
    rebalance_timeout_ms i32 = -1
    subscribed_topic_names []string?
    subscribed_topic_regex string? 1+
    server_assignor string?
    topic_partitions []topic_partitions?
  ]],
  response = [[
    throttle_time_ms i32
    error_code i16
    error_message string?
    member_id string?
    member_epoch i32
    heartbeat_interval_ms i32
    assignment assignment?
      topic_partitions []topic_partitions
  ]],
}

data "DescribedAssignment" {
  versions = "0", flexible = 0,
  fields = [[
    topic_partitions []topic
      topic_id uuid
      topic_name string
      partitions []i32
  ]],
}

api "ConsumerGroupDescribe" {
  key = 69, versions = "0-1", flexible = 0,
  request = [[
    group_ids []string
    include_authorized_operations bool
  ]],
  response = [[
    throttle_time_ms i32
    groups []group
      error_code i16
      error_message string?
      group_id string
      group_state string
      group_epoch i32
      assignment_epoch i32
      assignor_name string
      members []member
        member_id string
        instance_id string?
        rack_id string?
        member_epoch i32
        client_id string
        client_host string
        subscribed_topic_names []string
        subscribed_topic_regex string?
        assignment described_assignment
        target_assignment described_assignment
        member_type i8 1+ = -1
      authorized_operations i32 = INT32_MIN
  ]],
}

-- The key of each record about one member or one regular expression.
data "GroupPartKey" {
  versions = "0",
  fields = [[
    group string
    part string
  ]],
}

data "GroupEpochValue" {
  versions = "0", flexible = 0,
  fields = [[
    epoch i32
    metadata_hash i64 tag=0
  ]],
}

data "MemberMetadataValue" {
  versions = "0", flexible = 0,
  fields = [[
    instance_id string?
    rack_id string?
    client_id string
    client_host string
    subscribed_topic_names []string
    subscribed_topic_regex string?
    rebalance_timeout_ms i32 = -1
    server_assignor string?
    classic classic? tag=0
      session_timeout_ms i32
      protocols []protocol
        name string
        metadata bytes
  ]],
}

data "TargetEpochValue" {
  versions = "0", flexible = 0,
  fields = [[
    assignment_epoch i32
  ]],
}

data "TargetAssignmentValue" {
  versions = "0", flexible = 0,
  fields = [[
    topic_partitions []topic_partitions
  ]],
}

data "CurrentAssignmentValue" {
  versions = "0", flexible = 0,
  fields = [[
    member_epoch i32
    previous_member_epoch i32
    state i8
    assigned []topic_partitions
    revoking []topic_partitions
  ]],
}

data "ResolvedRegexValue" {
  versions = "0", flexible = 0,
  fields = [[
    topics []string
    version i64
    timestamp i64
  ]],
}
