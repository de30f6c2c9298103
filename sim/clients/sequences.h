/* The idempotent producer's numbering of batches (KIP-98, KIP-360).
 *
 * A batch keeps its number for as long as it may have been stored under it. Only when the broker
 * has refused the oldest one, or none is numbered, does a partition start from 0 in a new epoch. */
#pragma once

#include "sim/clients/accumulator.h"

/* Whether the batch, the first of its partition that is not in flight, may be sent. This can begin
 * an epoch, and clears `current` when the epochs of its id are used up. */
bool sequences_admit(struct producer_identity *current, struct outgoing_partition *partition,
                     const struct outgoing_batch *batch);

/* Gives an admitted batch that has no number the next one. */
int32_t sequences_take(struct outgoing_partition *partition, struct outgoing_batch *batch);

void sequences_note_stored(struct outgoing_partition *partition);

/* The batch may be missing from the log, so the numbers after it cannot be relied on. */
void sequences_note_failed(struct outgoing_partition *partition,
                           const struct outgoing_batch *batch);

/* For any error. Returns whether it is about the batch's number, so that a retry can succeed. */
bool sequences_note_refused(struct outgoing_partition *partition,
                            const struct outgoing_batch *batch, error_code error);
