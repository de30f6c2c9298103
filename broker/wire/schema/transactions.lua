-- Transactions, and what their coordinators store in __transaction_state.
local api, data = ...

data "TxnTopic" {
  versions = "0-5", flexible = 3,
  fields = [[
    name string
    partitions []i32
  ]],
}

data "TxnTopicResult" {
  versions = "0-5", flexible = 3,
  fields = [[
    name string
    partitions []partition
      partition_index i32
      error_code i16
  ]],
}

-- Clients send up to version 3. Later ones are for brokers, which verify or add on their behalf.
api "AddPartitionsToTxn" {
  key = 24, versions = "0-5", flexible = 3,
  request = [[
    transactions []transaction 4+
      transactional_id string
      producer_id i64
      producer_epoch i16
      verify_only bool
      topics []txn_topic
      metadata_offset i64 tag=12790 -- ours: the coordinator must have the metadata below it
    transactional_id string 0-3
    producer_id i64 0-3
    producer_epoch i16 0-3
    topics []txn_topic 0-3
  ]],
  response = [[
    throttle_time_ms i32
    error_code i16 4+
    transactions []transaction 4+
      transactional_id string
      topics []txn_topic_result
    topics []txn_topic_result 0-3
  ]],
}

api "AddOffsetsToTxn" {
  key = 25, versions = "0-4", flexible = 3,
  request = [[
    transactional_id string
    producer_id i64
    producer_epoch i16
    group_id string
  ]],
  response = [[
    throttle_time_ms i32
    error_code i16
  ]],
}

api "EndTxn" {
  key = 26, versions = "0-5", flexible = 3,
  request = [[
    transactional_id string
    producer_id i64
    producer_epoch i16
    committed bool
  ]],
  response = [[
    throttle_time_ms i32
    error_code i16
    producer_id i64 5+ = -1
    producer_epoch i16 5+ = -1
  ]],
}

api "WriteTxnMarkers" {
  key = 27, versions = "1-2", flexible = 1,
  request = [[
    markers []marker
      producer_id i64
      producer_epoch i16
      transaction_result bool
      topics []topic
        name string
        partition_indexes []i32
      coordinator_epoch i32
      transaction_version i8 2+
      decision i64 tag=12790 -- ours: grows with each decision of a coordinator, or is 0
  ]],
  response = [[
    markers []marker
      producer_id i64
      topics []topic
        name string
        partitions []partition
          partition_index i32
          error_code i16
          mirror_offset i64 tag=12790 -- ours: a commit waits until sync mirrors reach it, unless 0
  ]],
}

api "TxnOffsetCommit" {
  key = 28, versions = "0-5", flexible = 3,
  request = [[
    transactional_id string
    group_id string
    producer_id i64
    producer_epoch i16
    generation_id i32 3+ = -1
    member_id string 3+
    group_instance_id string? 3+
    topics []topic
      name string
      partitions []partition
        partition_index i32
        committed_offset i64
        committed_leader_epoch i32 2+ = -1
        committed_metadata raw_string?
  ]],
  response = [[
    throttle_time_ms i32
    topics []txn_topic_result
  ]],
}

api "DescribeProducers" {
  key = 61, versions = "0", flexible = 0,
  request = [[
    topics []topic
      name string
      partition_indexes []i32
  ]],
  response = [[
    throttle_time_ms i32
    topics []topic
      name string
      partitions []partition
        partition_index i32
        error_code i16
        error_message string?
        active_producers []producer
          producer_id i64
          producer_epoch i32
          last_sequence i32 = -1
          last_timestamp i64 = -1
          coordinator_epoch i32
          current_txn_start_offset i64 = -1
  ]],
}

api "DescribeTransactions" {
  key = 65, versions = "0", flexible = 0,
  request = [[
    transactional_ids []string
  ]],
  response = [[
    throttle_time_ms i32
    transaction_states []state
      error_code i16
      transactional_id string
      transaction_state string
      transaction_timeout_ms i32
      transaction_start_time_ms i64
      producer_id i64
      producer_epoch i16
      topics []topic
        topic string
        partitions []i32
  ]],
}

api "ListTransactions" {
  key = 66, versions = "0-2", flexible = 0,
  request = [[
    state_filters []string
    producer_id_filters []i64
    duration_filter i64 1+ = -1
    transactional_id_pattern string? 2+
  ]],
  response = [[
    throttle_time_ms i32
    error_code i16
    unknown_state_filters []string
    transaction_states []state
      transactional_id string
      producer_id i64
      transaction_state string
  ]],
}

data "TransactionLogKey" {
  versions = "0",
  fields = [[
    transactional_id string
  ]],
}

data "TransactionLogValue" {
  versions = "0-1", flexible = 1,
  fields = [[
    producer_id i64
    previous_producer_id i64 1+ tag=0 = -1
    next_producer_id i64 1+ tag=1 = -1
    producer_epoch i16
    timeout_ms i32
    status i8
    topics []topic?
      name string
      partitions []i32
    last_update_timestamp_ms i64
    start_timestamp_ms i64
    client_transaction_version i16 1+ tag=2
    last_producer_epoch i16 1+ tag=12790 = -1 -- ours: lets a retry outlive a coordinator
  ]],
}
