/* What __consumer_offsets has held over time, decoded from its committed batches. */
#pragma once

#include "sim/check/model.h"

enum { NO_GROUP_OFFSET = -1 };

struct offset_version {
  int64_t value;
  int64_t since_us;
  struct uuid topic_id; /* zero unless it is an offset */
  int64_t written_ms;   /* by the coordinator's wall clock; 0 unless it is an offset */
  int64_t log_offset;   /* of its record, or of the marker that committed it */
  int64_t record_offset;
  int32_t committed_in_epoch; /* the leader epoch that the group's partition had then, or -1 */
  int32_t record_epoch;       /* of the record before it, as the group gave it, or -1 */
  bool is_dropped;
};

/* One group's offset for one partition. With the topic "", a number of members: in partition 0 of a
 * classic group, and in a partition of its own for each member of a KIP-848 group. */
struct offset_register {
  const char *group;
  const char *topic;
  int32_t partition;
  const struct shadow_partition *log;     /* where it is stored; NULL until it is */
  VECTOR(struct offset_version) versions; /* by time; it begins with NO_GROUP_OFFSET */
  VECTOR(int64_t) sent;                   /* what clients have tried to commit */
  size_t resumed_version;                 /* that a member of the group was last told */
  struct buffer key;
  UT_hash_handle hh;
};

void offset_registers_free(struct checks *checks);

/* Makes it if need be. */
struct offset_register *offset_register_of(struct checks *checks, const struct sim_cluster *cluster,
                                           const char *group, const char *topic, int32_t partition);

static inline const struct offset_version *offset_register_now(const struct offset_register *held) {
  return &held->versions.items[held->versions.count - 1];
}

typedef void (*offset_visitor)(struct checks *checks, const struct offset_register *changed);

/* Takes in a committed batch, and visits each register that it changes. A transaction's batch waits
 * for offset_registers_decide(). */
void offset_registers_apply(struct checks *checks, const struct shadow_partition *log,
                            const uint8_t *batch, offset_visitor visit);

/* A marker has committed the batch at this index of the leader's ledger. */
void offset_registers_decide(struct checks *checks, const struct shadow_replica *leader,
                             size_t index, offset_visitor visit);

/* Whether each record of the batch holds one of these offsets. */
bool offset_registers_are_among(struct checks *checks, const struct shadow_partition *log,
                                const uint8_t *batch, const struct history_sent_offset *offsets);

/* Takes in a batch that a deposed leader committed, and that is lost at once. */
void offset_registers_glimpse(struct checks *checks, const struct shadow_replica *deposed,
                              size_t index);

/* The log's records from `offset` on are lost. */
void offset_registers_roll_back(struct checks *checks, const struct shadow_partition *log,
                                int64_t offset);
