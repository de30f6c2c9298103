-- Mirrors with mode=sync, whose source acknowledges only what they have committed.
local api, data = ...

data "SyncStatus" {
  versions = "0", flexible = 0,
  fields = [[
    error_code i16
    state i8 -- enum sync_state
    sequence i64 = -1 -- of the hold, if there is one
    owed_offset i64 -- all that was acknowledged lies below it
  ]],
}

-- From a destination's leader to the source's. It takes Alter on each topic, as the hold does. The
-- answers are in the order of the request.
api "ReportMirrored" {
  key = 12840, versions = "0", flexible = 0, internal = true,
  request = [[
    cluster_id string -- the destination's
    mirror_name string
    timeout_ms i32 -- how long a write may wait before that is an outage
    partitions []partition
      topic string
      topic_id uuid
      partition_index i32
      source_epoch i32 -- in which the two logs were proven to agree
      destination_epoch i32
      offset i64 -- the destination has committed all below it
  ]],
  response = [[
    throttle_time_ms i32
    partitions []sync_status
  ]],
}

-- From a transaction's coordinator to a leader. Answered as acks=all writes that end at these
-- offsets would be, in the order of the request.
api "AwaitMirrored" {
  key = 12841, versions = "0", flexible = 0, internal = true,
  request = [[
    partitions []partition
      topic string
      partition_index i32
      offset i64
  ]],
  response = [[
    throttle_time_ms i32
    error_code i16
    partitions []partition
      error_code i16
  ]],
}
