-- The records of the metadata log. Each replaces all that was known of its subject, so the same
-- records make up a snapshot.
local _, data = ...

---@param name string
---@param fields string
local function record(name, fields)
  data(name) { versions = "0", flexible = 0, fields = fields }
end

record("ClusterRecord", [[
    cluster_id string
]])

-- Only in snapshots, where it stands for the topics that were removed.
record("RemovedEpochsRecord", [[
    unused_leader_epoch i32
]])

record("ProducerIdsRecord", [[
    next_producer_id i64
]])

record("BrokerRecord", [[
    broker_id i32
    broker_epoch i64
    incarnation_id uuid
    fenced bool
    rack string?
    endpoints []endpoint
      listener_name string
      host string
      port u16
    after_unclean_shutdown bool -- tells of this change, and is no part of the image
]])

record("UnregisterBrokerRecord", [[
    broker_id i32
]])

record("TopicRecord", [[
    name string
    topic_id uuid
]])

record("RemoveTopicRecord", [[
    topic_id uuid
]])

-- The index after a topic's last adds a partition.
record("PartitionRecord", [[
    topic_id uuid
    partition_index i32
    leader i32 = -1
    last_leader i32 = -1
    leader_epoch i32
    leader_since_epoch i32
    partition_epoch i32
    replicas []i32
    isr []i32
    elr []i32
    last_known_elr []i32
    election i8 -- enum election; tells of this change, and is no part of the image
    adding_replicas []i32 tag=0
    removing_replicas []i32 tag=1
]])

record("ConfigRecord", [[
    resource_type i8
    resource_name string
    name string
    value string? -- null removes it
]])

-- A topic's config as a mirror sets it. A later ConfigRecord makes it the cluster's own.
record("CopiedConfigRecord", [[
    topic_id uuid
    name string
    value string? -- null removes it
]])

-- A mirror's settings are ConfigRecords.
record("MirrorRecord", [[
    name string
    request_id uuid
    discovers bool
    is_paused bool tag=0
    copies_acls bool tag=1
    sequence i64 tag=2
    was_sync bool tag=3
]])

-- Its topics have been detached before.
record("RemoveMirrorRecord", [[
    name string
]])

record("MirrorTopicStateChangeRecord", [[
    topic_id uuid
    mirror_name string? -- null detaches the topic
    desired_state i8
    is_matched_by_name bool tag=0
    promotion i8 tag=1
    promotion_sequence i64 tag=2
]])

record("MirrorHoldsRecord", [[
    topic_id uuid
    holds []hold
      cluster_id string
      mirror_name string
      kind i8
      sequence i64
      is_released bool
]])

record("MirrorPartitionRecord", [[
    topic_id uuid
    partition_index i32
    read_only bool
    aligned bool
    start_epoch i32 = -1
    last_cut_epoch i32 = -1
    cuts []cut
      leader_epoch i32
      offset i64
      last_epoch i32
      limits_commits bool
      replaced_offset i64 tag=0 -- these three are struct replaced_tail
      replaced_epochs []i32 tag=1
      replaced_ends []i64 tag=2
      reopened_count i64 tag=3
      salvage_start i64 tag=4 -- these three are struct salvage_order
      salvage_end i64 tag=5
      salvage_epoch i32 tag=6
    pruned_cut_epoch i32 tag=0
    recovery_count i32 tag=1
    consent_offset i64 tag=2
    consent_end_offset i64 tag=3
]])

-- The values of control batches, as in KRaft.

record("LeaderChangeMessage", [[
    version i16
    leader_id i32
    voters []voter
      voter_id i32
    granting_voters []granting_voter
      voter_id i32
]])

record("SnapshotHeaderRecord", [[
    version i16
    last_contained_log_timestamp i64
]])

record("SnapshotFooterRecord", [[
    version i16
]])
