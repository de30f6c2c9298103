/* A topic's settings: its overrides on top of the broker's defaults. */
#pragma once

#include "broker/base/broker_config.h"

struct topic_config {
  int32_t min_insync_replicas;
  int32_t max_message_bytes;
  int32_t segment_bytes;
  int64_t segment_ms;
  int32_t index_interval_bytes;
  bool compacts;
  bool uses_log_append_time;
  bool unclean_leader_election;
  bool mirror_unclean_leader_election;
};

/* The overrides must have passed topic_config_check(). */
struct topic_config topic_config_of(const struct broker_config *defaults,
                                    const struct properties *overrides);

/* Refuses a key that Kafka's topics do not have, or a bad value. */
error_code topic_config_check(const char *key, const char *value, struct error *error);
