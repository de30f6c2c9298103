/* A scenario's look-ups in logs. They answer at once from the disks, of nodes that are down too. */
#pragma once

#include "broker/wire/record.h"
#include "sim/check/checks.h"

struct replica_offsets {
  int64_t start;
  int64_t last_stable;
  int64_t high_watermark; /* how far this replica holds what its cluster has committed */
  int64_t log_end;
};

/* False if the node holds no replica of the partition. */
bool checks_replica_offsets(struct checks *checks, const struct sim_node *node, const char *topic,
                            int32_t partition, struct replica_offsets *offsets);

/* The record is borrowed for the length of the call. */
typedef void (*record_visitor)(void *context, const struct record *record, int32_t leader_epoch);

/* Visits the replica's data records below `limit_offset`, in order. False as above. */
bool checks_read_replica(struct checks *checks, const struct sim_node *node, const char *topic,
                         int32_t partition, int64_t limit_offset, record_visitor visit,
                         void *context);

/* Whether both clusters have the topic, with as many partitions, and have committed the same
 * batches at the same offsets, byte for byte. If not, appends the first difference. */
bool checks_same_log(struct checks *checks, const struct sim_cluster *one,
                     const struct sim_cluster *other, const char *topic, struct buffer *difference);
