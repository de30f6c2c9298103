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

/* Gives the batch that has just entered the ledger a standing of its own. Comes before
 * standings_on_commit(). */
struct standing *standings_add(struct shadow_partition *partition);

/* Shared by all batches that have no part in a transaction. */
extern const struct standing PLAIN_STANDING;

static inline const struct standing *standing_at(const struct shadow_partition *partition,
                                                 size_t index) {
  uint32_t number = partition->commits.items[index].standing;
  return number ? &partition->standings.items[number - 1] : &PLAIN_STANDING;
}

static inline const struct standing *standing_of(const struct shadow_partition *partition,
                                                 const struct stored_batch *in_ledger) {
  return standing_at(partition, (size_t)(in_ledger - partition->ledger.items));
}

/* What a client sent of the batch at this index, unless it was aborted: no group owes that. */
static inline struct history_batch *standings_owed(const struct shadow_partition *partition,
                                                   size_t index) {
  const struct commit *commit = &partition->commits.items[index];
  return commit->standing && standing_at(partition, index)->state == BATCH_ABORTED ? NULL
                                                                                   : commit->sent;
}
