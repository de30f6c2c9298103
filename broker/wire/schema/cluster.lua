-- Finding out about a cluster, and administering it.
local api = ...

api "ApiVersions" {
  key = 18, versions = "0-4", flexible = 3,
  request = [[
    client_software_name string 3+
    client_software_version string 3+
  ]],
  response = [[
    error_code i16
    api_keys []api
      api_key i16
      min_version i16
      max_version i16
    throttle_time_ms i32 1+
    supported_features []supported_feature 3+ tag=0
      name string
      min_version i16
      max_version i16
    finalized_features_epoch i64 3+ tag=1 = -1
    finalized_features []finalized_feature 3+ tag=2
      name string
      max_version_level i16
      min_version_level i16
    zk_migration_ready bool 3+ tag=3
  ]],
}

api "Metadata" {
  key = 3, versions = "0-13", flexible = 9,
  request = [[
    topics []topic null=1+
      topic_id uuid 10+
      name string null=10+
    allow_auto_topic_creation bool 4+ = true
    include_cluster_authorized_operations bool 8-10
    include_topic_authorized_operations bool 8+
  ]],
  response = [[
    throttle_time_ms i32 3+
    brokers []broker
      node_id i32
      host string
      port i32
      rack string? 1+
    cluster_id string? 2+
    controller_id i32 1+ = -1
    topics []topic
      error_code i16
      name string null=12+
      topic_id uuid 10+
      is_internal bool 1+
      partitions []partition
        error_code i16
        partition_index i32
        leader_id i32
        leader_epoch i32 7+ = -1
        replica_nodes []i32
        isr_nodes []i32
        offline_replicas []i32 5+
      topic_authorized_operations i32 8+ = INT32_MIN
    cluster_authorized_operations i32 8-10 = INT32_MIN
    error_code i16 13+
  ]],
}

api "CreateTopics" {
  key = 19, versions = "2-7", flexible = 5,
  request = [[
    topics []topic
      name string
      num_partitions i32
      replication_factor i16
      assignments []assignment
        partition_index i32
        broker_ids []i32
      configs []config
        name string
        value string?
    timeout_ms i32 = 60000
    validate_only bool
  ]],
  response = [[
    throttle_time_ms i32
    topics []topic
      name string
      topic_id uuid 7+
      error_code i16
      error_message string?
      topic_config_error_code i16 5+ tag=0
      num_partitions i32 5+ = -1
      replication_factor i16 5+ = -1
      configs []config? 5+
        name string
        value string?
        read_only bool
        config_source i8 = -1
        is_sensitive bool
  ]],
}

api "DeleteTopics" {
  key = 20, versions = "1-6", flexible = 4,
  request = [[
    topics []topic 6+
      name string?
      topic_id uuid
    topic_names []string 1-5
    timeout_ms i32
  ]],
  response = [[
    throttle_time_ms i32
    responses []topic
      name string null=6+
      topic_id uuid 6+
      error_code i16
      error_message string? 5+
  ]],
}

api "CreatePartitions" {
  key = 37, versions = "0-3", flexible = 2,
  request = [[
    topics []topic
      name string
      count i32
      assignments []assignment?
        broker_ids []i32
    timeout_ms i32
    validate_only bool
  ]],
  response = [[
    throttle_time_ms i32
    results []result
      name string
      error_code i16
      error_message string?
  ]],
}

api "ElectLeaders" {
  key = 43, versions = "0-2", flexible = 2,
  request = [[
    election_type i8 1+
    topic_partitions []topic?
      topic string
      partitions []i32
    timeout_ms i32 = 60000
  ]],
  response = [[
    throttle_time_ms i32
    error_code i16 1+
    replica_election_results []topic
      topic string
      partition_result []partition
        partition_id i32
        error_code i16
        error_message string?
  ]],
}

api "DescribeConfigs" {
  key = 32, versions = "1-4", flexible = 4,
  request = [[
    resources []resource
      resource_type i8
      resource_name string
      configuration_keys []string?
    include_synonyms bool
    include_documentation bool 3+
  ]],
  response = [[
    throttle_time_ms i32
    results []result
      error_code i16
      error_message string?
      resource_type i8
      resource_name string
      configs []config
        name string
        value string?
        read_only bool
        config_source i8 = -1
        is_sensitive bool
        synonyms []synonym
          name string
          value string?
          source i8
        config_type i8 3+
        documentation string? 3+
  ]],
}

api "InitProducerId" {
  key = 22, versions = "0-5", flexible = 2,
  request = [[
    transactional_id string?
    transaction_timeout_ms i32
    producer_id i64 3+ = -1
    producer_epoch i16 3+ = -1
  ]],
  response = [[
    throttle_time_ms i32
    error_code i16
    producer_id i64 = -1
    producer_epoch i16
  ]],
}
