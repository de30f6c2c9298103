/* Which records may be missing from a log because retention, DeleteRecords or compaction took
 * them. Each removal is judged at the moment when a disk shows it; see also compaction.c. */
#pragma once

#include "sim/check/model.h"

/* The replica's start marker is about to rise to `offset`. Part of acked-durable. */
void removal_on_start(struct checks *checks, struct shadow_replica *replica, int64_t offset);

/* A mirror's leader goes on at `offset`. If both it and its source start there, and its deleted
 * records are not the source's, that is a jump of no length. */
void removal_on_joint(const struct shadow_replica *leader, int64_t offset);

/* A leader has taken over, and the ledger has lost what it lacks. */
void removal_on_takeover(const struct shadow_replica *leader);

/* Whether a reader may never be shown the record at this offset of one of the ledger's batches. */
bool removal_explains(const struct checks *checks, const struct shadow_partition *partition,
                      const struct stored_batch *batch, int64_t offset);

/* Whether the jump of a mirror's leader explains that the replica lacks the ledger from `offset`
 * on: it has made the jump too, or that part was not committed before. */
bool removal_was_jumped(const struct shadow_replica *replica, int64_t offset);
