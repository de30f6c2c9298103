-- Comparing a mirror's logs with its source's. Leaders work in the background for as long as
-- somebody keeps asking, so no request lasts long.
local api, data = ...

-- An offset that is not known is -1.
data "VerifiedPartition" {
  versions = "0", flexible = 0,
  fields = [[
    topic_name string
    partition_index i32
    verdict string -- SAME, DIFFERENT or UNKNOWN; until then COMPARING, or WAITING for a leader
    reason string?
    from_offset i64 = -1 -- the logs agree from here
    to_offset i64 = -1 -- up to here, which is excluded
    differing_offset i64 = -1
    source_start i64 = -1
    source_end i64 = -1
    destination_start i64 = -1
    destination_end i64 = -1 -- of what was mirrored
  ]],
}

local ROWS = [[
    throttle_time_ms i32
    error_code i16
    error_message string?
    partitions []verified_partition
]]

-- From an operator to any broker of the destination. Later requests list the partitions that have
-- no verdict yet, and are answered in that order.
api "VerifyMirror" {
  key = 12870, versions = "0", flexible = 0, internal = true,
  request = [[
    mirror_name string
    verification_id uuid -- random, and the same in each request
    topic_patterns []string -- for the first request; none means every topic of the mirror
    partitions []verified_partition
    patience_ms i32 -- how long a leader goes on trying a source that it cannot read
    timeout_ms i32
  ]],
  response = ROWS,
}

-- From that broker to each leader, which answers at once.
api "VerifyMirrorPartitions" {
  key = 12871, versions = "0", flexible = 0, internal = true,
  request = [[
    mirror_name string
    verification_id uuid
    partitions []verified_partition
    patience_ms i32
  ]],
  response = ROWS,
}
