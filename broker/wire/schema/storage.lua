-- Removing records, and the folders that hold them.
local api = ...

api "DeleteRecords" {
  key = 21, versions = "0-2", flexible = 2,
  request = [[
    topics []topic
      name string
      partitions []partition
        partition_index i32
        offset i64
    timeout_ms i32
  ]],
  response = [[
    throttle_time_ms i32
    topics []topic
      name string
      partitions []partition
        partition_index i32
        low_watermark i64 = -1
        error_code i16
  ]],
}

api "AlterReplicaLogDirs" {
  key = 34, versions = "1-2", flexible = 2,
  request = [[
    dirs []dir
      path string
      topics []topic
        name string
        partitions []i32
  ]],
  response = [[
    throttle_time_ms i32
    results []result
      topic_name string
      partitions []partition
        partition_index i32
        error_code i16
  ]],
}

api "DescribeLogDirs" {
  key = 35, versions = "1-4", flexible = 2,
  request = [[
    topics []topic?
      topic string
      partitions []i32
  ]],
  response = [[
    throttle_time_ms i32
    error_code i16 3+
    results []result
      error_code i16
      log_dir string
      topics []topic
        name string
        partitions []partition
          partition_index i32
          partition_size i64
          offset_lag i64
          is_future_key bool
      total_bytes i64 4+ = -1
      usable_bytes i64 4+ = -1
  ]],
}
