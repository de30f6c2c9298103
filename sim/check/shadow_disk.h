/* Keeps the shadow replicas equal to the segment files on the disks. */
#pragma once

#include "sim/check/model.h"

struct shadow_append {
  struct shadow_replica *replica; /* NULL unless whole batches were appended to a log */
  size_t first_batch;             /* the index of the first of them */
};

struct shadow_append shadow_disk_changed(struct checks *checks, struct sim_node *node,
                                         const struct disk_change *change);

/* Call it before the changes that the power loss causes. */
void shadow_power_lost(struct checks *checks, const struct sim_node *node);

/* The bytes of the batch at this index among those `on_disk`, valid until the disk changes. */
const uint8_t *shadow_disk_bytes(const struct shadow_replica *replica, size_t index);

/* Likewise of one of the replica's `batches`. NULL if it was compacted or deleted. */
const uint8_t *shadow_held_bytes(const struct shadow_replica *replica,
                                 const struct stored_batch *batch);

/* The same, but as it was before any compaction or deletion. */
const uint8_t *shadow_batch_bytes(const struct shadow_replica *replica,
                                  const struct stored_batch *batch);

/* Where the newest snapshot in the replica's folder ends, or 0. */
int64_t shadow_snapshot_end(const struct shadow_replica *replica);

/* The segment's batches. In the middle of a cleaner's swap they reach over the next segments, which
 * are then as good as removed. */
struct bytes shadow_segment_batches(const struct shadow_segment *segment);
