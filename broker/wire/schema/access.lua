-- ACLs and client quotas: their APIs, and their records in the metadata log.
local api, data = ...

-- The enums are in base/acl_types.h. In a filter, a null string matches all.
data "Acl" {
  versions = "1-3", flexible = 2,
  fields = [[
    resource_type i8
    resource_name string?
    pattern_type i8
    principal string?
    host string?
    operation i8
    permission_type i8
  ]],
}

api "DescribeAcls" {
  key = 29, versions = "1-3", flexible = 2,
  request = [[
    resource_type i8
    resource_name string?
    pattern_type i8
    principal string?
    host string?
    operation i8
    permission_type i8
    -- Ours, which Kafka skips. A mirror names its own cluster, and is not shown what came from it.
    destination_id string? 2+ tag=12790
  ]],
  response = [[
    throttle_time_ms i32
    error_code i16
    error_message string?
    resources []resource
      resource_type i8
      resource_name string
      pattern_type i8
      acls []entry
        principal string
        host string
        operation i8
        permission_type i8
  ]],
}

api "CreateAcls" {
  key = 30, versions = "1-3", flexible = 2,
  request = [[
    creations []acl
  ]],
  response = [[
    throttle_time_ms i32
    results []result
      error_code i16
      error_message string?
  ]],
}

api "DeleteAcls" {
  key = 31, versions = "1-3", flexible = 2,
  request = [[
    filters []acl
  ]],
  response = [[
    throttle_time_ms i32
    filter_results []result
      error_code i16
      error_message string?
      matching_acls []match
        error_code i16
        error_message string?
        resource_type i8
        resource_name string
        pattern_type i8
        principal string
        host string
        operation i8
        permission_type i8
  ]],
}

data "QuotaEntityPart" {
  versions = "0-1", flexible = 1,
  fields = [[
    entity_type string
    entity_name string? -- null for the default
  ]],
}

api "DescribeClientQuotas" {
  key = 48, versions = "0-1", flexible = 1,
  request = [[
    components []component
      entity_type string
      match_type i8
      match string?
    strict bool
  ]],
  response = [[
    throttle_time_ms i32
    error_code i16
    error_message string?
    entries []entry?
      entity []quota_entity_part
      values []value
        key string
        value f64
  ]],
}

api "AlterClientQuotas" {
  key = 49, versions = "0-1", flexible = 1,
  request = [[
    entries []entry
      entity []quota_entity_part
      ops []operation
        key string
        value f64
        remove bool
    validate_only bool
  ]],
  response = [[
    throttle_time_ms i32
    entries []entry
      error_code i16
      error_message string?
      entity []quota_entity_part
  ]],
}

data "AclRecord" {
  versions = "2", flexible = 2,
  fields = [[
    acl acl
    removes bool
  ]],
}

-- In the order of enum quota_dimension and enum quota_kind. It replaces all of the entity's limits.
data "ClientQuotaRecord" {
  versions = "0", flexible = 0,
  fields = [[
    user string? -- null if it is no part of the entity, and empty for the default
    client_id string?
    ip string?
    limits []f64 -- 0 for none
  ]],
}

-- A mirror takes or gives up its claim on an ACL, which exists while any mirror claims it. An
-- AclRecord ends all claims.
data "MirrorAclRecord" {
  versions = "2", flexible = 2,
  fields = [[
    mirror_name string
    acl acl
    removes bool
  ]],
}

-- From a mirror's broker to the active controller. Its key is among those of mirror.lua.
api "AlterMirrorAcls" {
  key = 12820, versions = "2", flexible = 2, internal = true,
  request = [[
    mirror_name string
    request_id uuid -- the mirror's, before the source was read
    added []acl
    removed []acl
  ]],
  response = [[
    error_code i16
    error_message string?
  ]],
}
