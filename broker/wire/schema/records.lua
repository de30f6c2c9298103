-- Writing and reading partitions.
local api, data = ...

data "NodeEndpoint" {
  versions = "0-18", flexible = 0,
  fields = [[
    node_id i32
    host string
    port i32
    rack string?
  ]],
}

-- librdkafka turns compression off unless Produce is advertised from version 0 (KAFKA-18659).
api "Produce" {
  key = 0, versions = "3-13", flexible = 9, advertised_from = 0, hot = true,
  request = [[
    transactional_id string?
    acks i16
    timeout_ms i32
    topic_data []topic
      name string 3-12
      topic_id uuid 13+
      partition_data []partition
        index i32
        records records?
  ]],
  response = [[
    responses []topic
      name string 3-12
      topic_id uuid 13+
      partition_responses []partition
        index i32
        error_code i16
        base_offset i64
        log_append_time_ms i64 = -1
        log_start_offset i64 5+ = -1
        record_errors []record_error 8+
          batch_index i32
          batch_index_error_message string?
        error_message string? 8+
        current_leader current_leader 10+ tag=0
          leader_id i32 = -1
          leader_epoch i32 = -1
    throttle_time_ms i32
    node_endpoints []node_endpoint 10+ tag=0
  ]],
}

-- Version 18 adds only a tagged field for Kafka's own quorum.
api "Fetch" {
  key = 1, versions = "4-18", flexible = 12, hot = true,
  request = [[
    cluster_id string? 12+ tag=0
    replica_id i32 4-14 = -1
    replica_state replica_state 15+ tag=1
      replica_id i32 = -1
      replica_epoch i64 = -1
    max_wait_ms i32
    min_bytes i32
    max_bytes i32 = INT32_MAX
    isolation_level i8
    session_id i32 7+
    session_epoch i32 7+ = -1
    topics []topic
      topic string 4-12
      topic_id uuid 13+
      partitions []partition
        partition i32
        current_leader_epoch i32 9+ = -1
        fetch_offset i64
        last_fetched_epoch i32 12+ = -1
        log_start_offset i64 5+ = -1
        partition_max_bytes i32
        replica_directory_id uuid 17+ tag=0
        cleaned_offset i64 12+ tag=12790 -- ours: how far the follower has been compacted
    forgotten_topics_data []forgotten_topic 7+
      topic string 7-12
      topic_id uuid 13+
      partitions []i32
    rack_id string 11+
  ]],
  response = [[
    throttle_time_ms i32
    error_code i16 7+
    session_id i32 7+
    responses []topic
      topic string 4-12
      topic_id uuid 13+
      partitions []partition
        partition_index i32
        error_code i16
        high_watermark i64
        last_stable_offset i64 = -1
        log_start_offset i64 5+ = -1
        diverging_epoch diverging_epoch 12+ tag=0
          epoch i32 = -1
          end_offset i64 = -1
        current_leader current_leader 12+ tag=1
          leader_id i32 = -1
          leader_epoch i32 = -1
        snapshot_id snapshot_id 12+ tag=2
          end_offset i64 = -1
          epoch i32 = -1
        cleaned_offset i64 12+ tag=12790 -- ours, for followers: how far the leader is compacted
        cleaned_everywhere i64 12+ tag=12791 -- and how far all replicas are
        aborted_transactions []aborted_transaction?
          producer_id i64
          first_offset i64
        preferred_read_replica i32 11+ = -1
        records records?
    node_endpoints []node_endpoint 16+ tag=0
  ]],
}

api "ListOffsets" {
  key = 2, versions = "1-11", flexible = 6,
  request = [[
    replica_id i32
    isolation_level i8 2+
    topics []topic
      name string
      partitions []partition
        partition_index i32
        current_leader_epoch i32 4+ = -1
        timestamp i64
    timeout_ms i32 10+
  ]],
  response = [[
    throttle_time_ms i32 2+
    topics []topic
      name string
      partitions []partition
        partition_index i32
        error_code i16
        timestamp i64 = -1
        offset i64 = -1
        leader_epoch i32 4+ = -1
  ]],
}

api "OffsetForLeaderEpoch" {
  key = 23, versions = "2-4", flexible = 4,
  request = [[
    replica_id i32 3+ = -2
    topics []topic
      topic string
      partitions []partition
        partition i32
        current_leader_epoch i32 = -1
        leader_epoch i32
  ]],
  response = [[
    throttle_time_ms i32
    topics []topic
      topic string
      partitions []partition
        error_code i16
        partition i32
        leader_epoch i32 = -1
        end_offset i64 = -1
  ]],
}
