-- What brokers ask of the active controller.
local api = ...

api "BrokerRegistration" {
  key = 62, versions = "0-4", flexible = 0, internal = true,
  request = [[
    broker_id i32
    cluster_id string
    incarnation_id uuid
    listeners []listener
      name string
      host string
      port u16
      security_protocol i16
    features []feature
      name string
      min_supported_version i16
      max_supported_version i16
    rack string?
    is_migrating_zk_broker bool 1+
    log_dirs []uuid 2+
    previous_broker_epoch i64 3+ = -1
  ]],
  response = [[
    throttle_time_ms i32
    error_code i16
    broker_epoch i64 = -1
  ]],
}

api "BrokerHeartbeat" {
  key = 63, versions = "0-1", flexible = 0, internal = true,
  request = [[
    broker_id i32
    broker_epoch i64 = -1
    current_metadata_offset i64
    want_fence bool
    want_shut_down bool
    offline_log_dirs []uuid 1+ tag=0
    log_ends []log_end 1+ tag=100 -- ours: of partitions that have neither ISR nor ELR
      topic_id uuid
      partition_index i32
      leader_epoch i32
      last_epoch i32 = -1
      end_offset i64 = -1
  ]],
  response = [[
    throttle_time_ms i32
    error_code i16
    is_caught_up bool
    is_fenced bool = true
    should_shut_down bool
  ]],
}

api "AlterPartition" {
  key = 56, versions = "2-3", flexible = 0, internal = true,
  request = [[
    broker_id i32
    broker_epoch i64 = -1
    topics []topic
      topic_id uuid
      partitions []partition
        partition_index i32
        leader_epoch i32
        new_isr []i32 2-2
        new_isr_with_epochs []isr_member 3+
          broker_id i32
          broker_epoch i64 = -1
        leader_recovery_state i8
        partition_epoch i32
  ]],
  response = [[
    throttle_time_ms i32
    error_code i16
    topics []topic
      topic_id uuid
      partitions []partition
        partition_index i32
        error_code i16
        leader_id i32
        leader_epoch i32
        isr []i32
        leader_recovery_state i8
        partition_epoch i32
  ]],
}

api "AllocateProducerIds" {
  key = 67, versions = "0", flexible = 0, internal = true,
  request = [[
    broker_id i32
    broker_epoch i64 = -1
  ]],
  response = [[
    throttle_time_ms i32
    error_code i16
    producer_id_start i64
    producer_id_len i32
  ]],
}
