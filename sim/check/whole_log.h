/* Derives a replica's `batches`, its log as if nothing had been removed, from those `on_disk`. A
 * compacted batch stands for its original, and the ledger fills in what lies below the start or was
 * lawfully compacted away. Any other gap stays, for the checkers to find. A batch's position there
 * is its index among those on the disk. What equals the ledger is folded into that. */
#pragma once

#include "sim/check/model.h"

/* The disk has gained the batches from this index on. */
void whole_log_extend(struct shadow_replica *replica, size_t first_on_disk);

/* The disk's batches from this index on have changed. Pass 0 after the start offset has. */
void whole_log_rederive(struct shadow_replica *replica, size_t first_on_disk, bool by_power_loss);

/* A mirror that has jumped past all that it held goes on in its source's history. Says whether the
 * replica has, and this batch of its ledger is not of that history. */
bool whole_log_leaves_behind(const struct shadow_replica *replica,
                             const struct stored_batch *batch);
