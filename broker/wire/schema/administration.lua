-- What Kafka's tools ask about configs, replicas, brokers and the quorum.
local api, data = ...

local ALTERED_RESOURCES = [[
    throttle_time_ms i32
    responses []result
      error_code i16
      error_message string?
      resource_type i8
      resource_name string
]]

api "AlterConfigs" {
  key = 33, versions = "0-2", flexible = 2,
  request = [[
    resources []resource
      resource_type i8
      resource_name string
      configs []config
        name string
        value string?
    validate_only bool
  ]],
  response = ALTERED_RESOURCES,
}

api "IncrementalAlterConfigs" {
  key = 44, versions = "0-1", flexible = 1,
  request = [[
    resources []resource
      resource_type i8
      resource_name string
      configs []config
        name string
        config_operation i8
        value string?
    validate_only bool
  ]],
  response = ALTERED_RESOURCES,
}

api "ListConfigResources" {
  key = 74, versions = "0-1", flexible = 0,
  request = [[
    resource_types []i8 1+
  ]],
  response = [[
    throttle_time_ms i32
    error_code i16
    config_resources []resource
      resource_name string
      resource_type i8 1+ = 16
  ]],
}

api "AlterPartitionReassignments" {
  key = 45, versions = "0-1", flexible = 0,
  request = [[
    timeout_ms i32 = 60000
    allow_replication_factor_change bool 1+ = true
    topics []topic
      name string
      partitions []partition
        partition_index i32
        replicas []i32?
  ]],
  response = [[
    throttle_time_ms i32
    allow_replication_factor_change bool 1+ = true
    error_code i16
    error_message string?
    responses []topic
      name string
      partitions []partition
        partition_index i32
        error_code i16
        error_message string?
  ]],
}

api "ListPartitionReassignments" {
  key = 46, versions = "0", flexible = 0,
  request = [[
    timeout_ms i32 = 60000
    topics []topic?
      name string
      partition_indexes []i32
  ]],
  response = [[
    throttle_time_ms i32
    error_code i16
    error_message string?
    topics []topic
      name string
      partitions []partition
        partition_index i32
        replicas []i32
        adding_replicas []i32
        removing_replicas []i32
  ]],
}

api "UnregisterBroker" {
  key = 64, versions = "0", flexible = 0,
  request = [[
    broker_id i32
  ]],
  response = [[
    throttle_time_ms i32
    error_code i16
    error_message string?
  ]],
}

api "DescribeCluster" {
  key = 60, versions = "0-2", flexible = 0,
  request = [[
    include_cluster_authorized_operations bool
    endpoint_type i8 1+ = 1
    include_fenced_brokers bool 2+
  ]],
  response = [[
    throttle_time_ms i32
    error_code i16
    error_message string?
    endpoint_type i8 1+ = 1
    cluster_id string
    controller_id i32 = -1
    brokers []broker
      broker_id i32
      host string
      port i32
      rack string?
      is_fenced bool 2+
    cluster_authorized_operations i32 = INT32_MIN
  ]],
}

data "QuorumReplica" {
  versions = "0-2", flexible = 0,
  fields = [[
    replica_id i32
    replica_directory_id uuid 2+
    log_end_offset i64 = -1
    last_fetch_timestamp i64 1+ = -1
    last_caught_up_timestamp i64 1+ = -1
  ]],
}

api "DescribeQuorum" {
  key = 55, versions = "0-2", flexible = 0,
  request = [[
    topics []topic
      topic_name string
      partitions []partition
        partition_index i32
  ]],
  response = [[
    error_code i16
    error_message string? 2+
    topics []topic
      topic_name string
      partitions []partition
        partition_index i32
        error_code i16
        error_message string? 2+
        leader_id i32
        leader_epoch i32
        high_watermark i64
        current_voters []quorum_replica
        observers []quorum_replica
    nodes []node 2+
      node_id i32
      listeners []listener
        name string
        host string
        port u16
  ]],
}

api "DescribeTopicPartitions" {
  key = 75, versions = "0", flexible = 0,
  request = [[
    topics []topic
      name string
    response_partition_limit i32 = 2000
    cursor cursor?
      topic_name string
      partition_index i32
  ]],
  response = [[
    throttle_time_ms i32
    topics []topic
      error_code i16
      name string?
      topic_id uuid
      is_internal bool
      partitions []partition
        error_code i16
        partition_index i32
        leader_id i32
        leader_epoch i32 = -1
        replica_nodes []i32
        isr_nodes []i32
        eligible_leader_replicas []i32?
        last_known_elr []i32?
        offline_replicas []i32
      topic_authorized_operations i32 = INT32_MIN
    next_cursor cursor?
      topic_name string
      partition_index i32
  ]],
}
