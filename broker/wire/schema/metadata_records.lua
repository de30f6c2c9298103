-- The records of the metadata log. Each replaces all that was known of its subject, so the same
-- records make up a snapshot.
local _, data = ...

---@param name string
---@param fields string
local function record(name, fields)
  data(name) { versions = "0", flexible = 0, fields = fields }
end

record("ConfigRecord", [[
    resource_type i8
    resource_name string
    name string
    value string? -- null removes it
]])

-- A mirror's settings are ConfigRecords.
record("MirrorRecord", [[
    name string
    request_id uuid
    discovers bool
]])

record("MirrorTopicStateChangeRecord", [[
    topic_id uuid
    mirror_name string? -- null detaches the topic
    desired_state i8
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
]])
