/* The part of mirror-faithful that is about records which cleaners and retention have removed. */
#pragma once

#include "sim/check/model.h"

/* Whether a record of the batch is sure to be left on both the partition and its source. */
bool mirror_cleaning_is_comparable(const struct checks *checks,
                                   const struct shadow_partition *partition,
                                   const struct stored_batch *batch);

/* Whether the leader has cause to fail until it may copy the partition afresh. */
bool mirror_cleaning_allows_rebuild(struct checks *checks, const struct shadow_replica *leader);

/* No key may have a value here whose tombstone was cleaned away before it was copied. */
void mirror_cleaning_check_tombstones(struct checks *checks,
                                      const struct shadow_partition *partition);
