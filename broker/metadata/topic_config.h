/* A topic's settings: its overrides on top of the broker's defaults. */
#pragma once

#include "broker/base/arena.h"
#include "broker/base/broker_config.h"
#include "broker/wire/compression.h"

struct topic_config {
  int32_t min_insync_replicas;
  int32_t max_message_bytes;
  int32_t segment_bytes;
  int32_t segment_index_bytes;
  int64_t segment_ms;
  int64_t segment_jitter_ms;
  int64_t retention_ms; /* this and the next are negative for no limit */
  int64_t retention_bytes;
  int64_t delete_retention_ms;
  int64_t min_compaction_lag_ms;
  int64_t max_compaction_lag_ms;
  double min_dirty_ratio;
  int64_t flush_messages;
  int64_t flush_ms;
  int64_t timestamp_before_max_ms;
  int64_t timestamp_after_max_ms;
  int32_t index_interval_bytes;
  enum compression compression; /* this and its level count if it recompresses */
  int32_t compression_level;
  bool recompresses;
  bool compacts;
  bool deletes;
  bool uses_log_append_time;
  bool unclean_leader_election;
  bool mirror_unclean_leader_election;
};

/* The overrides must have passed topic_config_check(). */
struct topic_config topic_config_of(const struct broker_config *defaults,
                                    const struct properties *overrides);

/* Refuses a key that Kafka's topics do not have, or a bad value. */
error_code topic_config_check(const char *key, const char *value, struct error *error);

/* Whether topics have such a key. */
bool topic_config_knows(const char *key);

/* The topic key whose default a broker's key gives, or NULL. */
const char *topic_config_key_defaulted_by(const char *broker_key);

/* min.insync.replicas, but no more than the partition has replicas. */
static inline int32_t topic_config_min_isr(const struct topic_config *config,
                                           int32_t replica_count) {
  return min_i32(config->min_insync_replicas, replica_count);
}

/* As DescribeConfigs numbers them. */
enum config_source {
  CONFIG_SOURCE_TOPIC = 1,
  CONFIG_SOURCE_DYNAMIC_BROKER = 2,
  CONFIG_SOURCE_DYNAMIC_DEFAULT = 3,
  CONFIG_SOURCE_BROKER = 4,
  CONFIG_SOURCE_DEFAULT = 5,
  CONFIG_SOURCE_GROUP = 8,
};

struct topic_config_entry {
  const char *key;
  const char *value;
  enum config_source source;
  int8_t type;            /* as DescribeConfigs numbers them */
  const char *broker_key; /* that gives its default, or NULL */
};

struct topic_config_list {
  struct topic_config_entry *entries;
  int32_t count;
};

/* Every key with its effective value, sorted by key. It borrows only from the arena. */
struct topic_config_list topic_config_list(const struct broker_config *defaults,
                                           const struct properties *overrides, struct arena *arena);
