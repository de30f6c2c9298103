-- Cluster mirroring (KIP-1279). Upstream's API keys are not final and collide with released ones,
-- so ours count up from 12790. They are internal: unknown keys break some clients.
local api, data = ...

local KEYS = {
  CreateClusterMirror = 12790,
  StartMirrorTopics = 12791,
  StopMirrorTopics = 12792,
  ListClusterMirrors = 12793,
  DescribeClusterMirrors = 12794,
  ReadMirrorStates = 12795,
  WriteMirrorStates = 12796,
  ReadMirrorOffsets = 12797,
  BumpLeaderEpochs = 12798,
  AlterMirror = 12799,
  AlterMirrorPartitions = 12800,
  ConfirmMetadata = 12801,
  PauseMirrorTopics = 12802,
  ResumeMirrorTopics = 12803,
  RecoverMirrorTopics = 12804,
  DeleteClusterMirror = 12805,
  AlterClusterMirror = 12806,
  FindMirrorLoops = 12807,
  PromoteMirrorTopics = 12833,
  AbortPromotion = 12834,
  ReverseMirror = 12835,
  -- AlterMirrorAcls is 12820, in access.lua beside the type of an ACL.
}

local OUTCOME = [[
    throttle_time_ms i32
    error_code i16
    error_message string?
]]

data "TopicOutcome" {
  versions = "0", flexible = 0,
  fields = [[
    name string
    error_code i16
    error_message string?
  ]],
}

local TOPIC_OUTCOMES = [[
    topics []topic_outcome
]]

local COMMAND_OUTCOME = TOPIC_OUTCOMES .. [[
    warnings []string
]]

---@param name string
---@param request string
---@param response string the fields after OUTCOME
local function mirror_api(name, request, response)
  api(name) {
    key = KEYS[name], versions = "0", flexible = 0, internal = true,
    request = request, response = OUTCOME .. response,
  }
end

-- From an operator to any broker of the destination. Each answers once its work is done, or when
-- timeout_ms is up, and is safe to repeat. Patterns are regular expressions for whole names.

mirror_api("CreateClusterMirror", [[
    mirror_name string
    request_id uuid -- random, and the same in each repeat, which then does not find the name taken
    configs []config
      name string
      value string?
    timeout_ms i32
]], COMMAND_OUTCOME)

-- Without patterns it goes by the mirror's topics.include. Done once the topics exist.
mirror_api("StartMirrorTopics", [[
    mirror_name string
    topic_patterns []string
    exclude_patterns []string
    timeout_ms i32
    needs_fence bool tag=0 -- refuses a topic that is here, unless its source has fenced it
]], COMMAND_OUTCOME)

local TOPICS_COMMAND = [[
    mirror_name string
    topic_patterns []string -- none means every topic of the mirror
    timeout_ms i32
    request_id uuid tag=0 -- of a recovery: random, and the same in each repeat
]]

-- Without patterns it also ends discovery. Done once the topics are writable.
mirror_api("StopMirrorTopics", TOPICS_COMMAND, COMMAND_OUTCOME)

-- Without patterns it also suspends discovery. Done once every partition is PAUSED.
mirror_api("PauseMirrorTopics", TOPICS_COMMAND, COMMAND_OUTCOME)

-- Done once no partition is PAUSED.
mirror_api("ResumeMirrorTopics", TOPICS_COMMAND, COMMAND_OUTCOME)

-- Answers with the topics that had FAILED partitions, once those are back in the state they left.
mirror_api("RecoverMirrorTopics", TOPICS_COMMAND, COMMAND_OUTCOME)

-- Fences the source, drains it and stops. Done once the topics are writable.
mirror_api("PromoteMirrorTopics", TOPICS_COMMAND, COMMAND_OUTCOME)

-- Refused once the topics are stopping. Done once the source has lifted its fence.
mirror_api("AbortPromotion", TOPICS_COMMAND, COMMAND_OUTCOME)

-- Promotes, and is done once the source has started a mirror of those topics from here.
mirror_api("ReverseMirror", [[
    mirror_name string
    topic_patterns []string
    reverse_name string? -- of the source's mirror; null for the same name
    configs []config -- of that mirror; bootstrap.servers defaults to this request's listener
      name string
      value string?
    timeout_ms i32
]], COMMAND_OUTCOME)

-- Refused until all its topics have stopped. They stay, and belong to no mirror.
mirror_api("DeleteClusterMirror", [[
    mirror_name string
    timeout_ms i32
]], COMMAND_OUTCOME)

-- Changes the keys that it names, and leaves the others.
mirror_api("AlterClusterMirror", [[
    mirror_name string
    configs []config
      name string
      value string? -- null removes it
    timeout_ms i32
]], COMMAND_OUTCOME)

-- An empty filter passes all. With states, only the topics in them are named, and only the mirrors
-- that have any.
mirror_api("ListClusterMirrors", [[
    source_cluster_id_filter []string
    mirror_name_filter []string
    desired_state_filter []string -- MIRRORING, PAUSED or STOPPED
]], [[
    mirrors []mirror
      mirror_name string
      source_bootstrap string
      source_cluster_id string
      topic_names []string
]])

-- No names means all mirrors, and no topics all their topics. Given a cluster id, only mirrors of
-- that cluster are described. An offset that could not be had is -1, and such a state UNKNOWN.
mirror_api("DescribeClusterMirrors", [[
    mirror_names []string
    topics []topic
      name string
      partitions []i32
    include_offsets bool = true
    cluster_id string?
    include_configs bool -- takes DescribeConfigs on the mirror
]], [[
    mirrors []mirror
      error_code i16
      error_message string?
      mirror_name string
      source_bootstrap string?
      source_cluster_id string?
      max_retry_attempts i32 = -1 -- unlimited
      partitions []partition
        topic_name string
        partition_index i32
        state string
        error_message string?
        retry_attempt i32 -- -1 if the failure is not retried
        source_offset i64 = -1
        destination_offset i64 = -1
        last_mirror_epoch i32 = -1
        last_mirror_offset i64 = -1
        missed_first_offset i64 = -1 -- the latest range that the source deleted before its copy
        missed_last_offset i64 = -1
        sync_state i8 tag=20 -- enum sync_state
        unprotected_offset i64 tag=21 = -1 -- acknowledged from here on, and not yet mirrored
        unprotected_end_offset i64 tag=22 = -1 -- -1 too while the source cannot say
        sync_message string? tag=23
      configs []config
        name string
        value string? -- null if it is secret
]])

-- From a destination to a broker of its source. Answered once that broker knows all that its
-- cluster had decided before the request, and so whether it still leads.
mirror_api("ConfirmMetadata", [[
    timeout_ms i32
]], "")

-- Likewise, and on up a chain of mirrors: which of these topics are being copied from the cluster
-- of that id. The answers are in the order of the request.
mirror_api("FindMirrorLoops", [[
    cluster_id string
    topics []string
    timeout_ms i32
]], [[
    topics []topic
      name string
      error_code i16
      cluster_id string? -- of the cluster that copies it from there; null if none does
      mirror_name string?
]])

-- Between the brokers of the destination.

mirror_api("ReadMirrorStates", [[
    mirror_name string
    topic_id uuid
    partition_index i32
]], [[
    state mirror_state_value
]])

mirror_api("WriteMirrorStates", [[
    mirror_name string
    topic_id uuid
    partition_index i32
    state mirror_state_value -- with the state epoch that the writer last saw
]], [[
    state_epoch i32
]])

mirror_api("ReadMirrorOffsets", [[
    partitions []partition
      topic_id uuid
      partition_index i32
]], [[
    partitions []partition
      error_code i16
      source_offset i64 = -1
      destination_offset i64 = -1
      proven_epoch i32 tag=0 = -2 -- the source's, in which the log is known to match; -2 if none
      sync_state i8 tag=20 -- these four are as in DescribeClusterMirrors
      unprotected_offset i64 tag=21 = -1
      unprotected_end_offset i64 tag=22 = -1
      sync_message string? tag=23
      is_ready_for_hold bool tag=24
]])

-- From a broker to the active controller.

mirror_api("BumpLeaderEpochs", [[
    broker_id i32
    topic_id uuid
    partition_index i32
    leader_epoch i32
    min_leader_epoch i32
]], "")

-- The decision behind an operator's command, once the broker has consulted the source.
mirror_api("AlterMirror", [[
    action i8 -- enum mirror_action
    mirror_name string
    request_id uuid -- a creation's own; for other commands, the mirror's as the broker last saw it
    configs []config
      name string
      value string?
    topics []topic
      name string
      topic_id uuid
      partition_count i32
      configs []topic_config
        name string
        value string? -- null removes it, if a mirror set it
        is_default bool tag=0 -- at the source, so an override that was made here stays
      failures []failure -- to recover from, as their coordinators hold them
        partition_index i32
        state mirror_state_value
    copies_acls bool tag=0 -- for a creation or a change of config
    next_request_id uuid tag=1 -- a random one unless given
    needs_fence bool tag=2 -- for a start
]], TOPIC_OUTCOMES .. [[
    metadata_offset i64 -- an image that ends here knows all that came before the request
]])

-- A partition leader's part: to record a cut, complete a stop, prune cuts or give up a consent.
mirror_api("AlterMirrorPartitions", [[
    action i8 -- enum mirror_partition_action
    broker_id i32
    topic_id uuid
    partition_index i32
    leader_epoch i32
    min_leader_epoch i32
    offset i64
    last_epoch i32
    replaced_offset i64 tag=0 -- these three are struct replaced_tail
    replaced_epochs []i32 tag=1
    replaced_ends []i64 tag=2
    reopened_count i64 tag=3 -- as in struct mirror_cut
    salvage_start i64 tag=4 -- these three are struct salvage_order
    salvage_end i64 tag=5
    salvage_epoch i32 tag=6
]], "")

-- What mirror coordinators store in __mirror_state.

data "MirrorStateKey" {
  versions = "0",
  fields = [[
    mirror_name string
    topic_id uuid
    partition_index i32
  ]],
}

-- The last mirror epoch and offset share the state's record, so that both change at once.
data "MirrorStateValue" {
  versions = "0", flexible = 0,
  fields = [[
    state i8 = -1
    previous_state i8 = -1 -- while it is failed or paused, the one to go back to
    leader_epoch i32 = -1
    state_epoch i32
    error_message string?
    retry_attempt i32
    last_mirror_epoch i32 = -1
    last_mirror_offset i64 = -1
    recovery_count i32 tag=0 -- the partition's, when this was written
    refused_offset i64 tag=1 = -1 -- a failure that refuses to drop the offsets from here
    refused_end_offset i64 tag=2 = -1
    missed_offset i64 tag=3 = -1 -- the source deleted the offsets from here before their copy
    missed_end_offset i64 tag=4 = -1
    progress progress tag=5 -- its times are by the wall clock, and 0 if unknown
      empty_ms i64 -- when the log was last empty
      complete_ms i64 -- when it last held all that the source had committed
      complete_offset i64 -- where it ended then
      owed_offset i64 -- the source's start when the copy began
      needs_rebuild bool
  ]],
}
