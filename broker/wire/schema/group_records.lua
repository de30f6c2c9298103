-- What group coordinators store in __consumer_offsets.
local _, data = ...

data "OffsetCommitKey" {
  versions = "0",
  fields = [[
    group string
    topic string
    partition i32
  ]],
}

data "OffsetCommitValue" {
  versions = "0-4", flexible = 4,
  fields = [[
    offset i64
    leader_epoch i32 3+ = -1
    metadata raw_string
    commit_timestamp i64
    expire_timestamp i64 1-1 = -1
    topic_id uuid 4+ tag=0
    committed_in_epoch i32 4+ tag=12790 = -1 -- ours: the partition's leader epoch at the commit
    expire_at i64 4+ tag=12791 = -1 -- ours: expire_timestamp, beside the topic's id
  ]],
}

data "GroupMetadataKey" {
  versions = "0",
  fields = [[
    group string
  ]],
}

data "GroupMetadataValue" {
  versions = "0-4", flexible = 4,
  fields = [[
    protocol_type string
    generation i32
    protocol string?
    leader string?
    current_state_timestamp i64 2+ = -1
    members []member
      member_id string
      group_instance_id string? 3+
      client_id string
      client_host string
      rebalance_timeout i32 1+ = -1
      session_timeout i32
      subscription bytes
      assignment bytes
  ]],
}
