/* Where each batch of a ledger stands with its transaction, worked out from the markers alone. */
#pragma once

#include "sim/check/model.h"

/* Takes in the batch that has just entered the ledger. For a marker, returns the index from which
 * on it decided batches; otherwise the ledger's count. */
size_t standings_on_commit(const struct shadow_replica *leader, const uint8_t *bytes);

/* The ledger has become shorter, and what its lost markers had decided is open again. */
void standings_on_drop(struct shadow_partition *partition);

/* The first offset of an open transaction, or the ledger's end. */
int64_t standings_last_stable(const struct shadow_partition *partition);

static inline struct standing *standing_at(const struct shadow_partition *partition, size_t index) {
  return &partition->commits.items[index].standing;
}

/* What a client sent of the batch at this index, unless it was aborted: no group owes that. */
static inline struct history_batch *standings_owed(const struct shadow_partition *partition,
                                                   size_t index) {
  const struct commit *commit = &partition->commits.items[index];
  return commit->standing.state == BATCH_ABORTED ? NULL : commit->sent;
}
