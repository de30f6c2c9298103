/* Consumers that name their rack may read from a follower in it (KIP-392). */
#pragma once

#include "broker/replica/fetch_session.h"

/* Whether leaders send consumers to followers, which must then learn of commits at once. */
static inline bool read_replica_is_on(const struct replicas *replicas) {
  return *replicas->config->replica_selector != '\0';
}

/* The follower to which a leader sends the entry's reader, or NO_NODE. */
int32_t read_replica_choose(const struct fetch_entry *entry);

/* Whether a follower serves the entry. If not, the reader returns to the leader, which alone says
 * that an offset is out of range or that a log has diverged. */
bool read_replica_serves(const struct fetch_entry *entry);
