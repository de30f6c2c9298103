/* The batches that a replica has lawfully compacted, and those deleted ones whose bytes a checker
 * may yet read, as they were committed. Partitions of one topic id share it across clusters, since
 * a mirror copies what its source has left. */
#pragma once

#include "sim/check/model.h"

struct archived_batch {
  struct stored_batch stored;
  uint8_t *bytes;
  bool *is_gone;     /* for each of its offsets: compaction has removed the record somewhere */
  bool *has_expired; /* likewise: it was a tombstone, and the last of its key */
  bool was_removed;  /* compaction has left nothing of it somewhere */
};

void archive_free(struct checks *checks);

/* What `form`, which may be the original, is a form of. NULL if that is not in the archive. */
struct archived_batch *archive_find(const struct checks *checks,
                                    const struct shadow_partition *partition,
                                    const struct stored_batch *form);

/* As archive_find(), but takes the batch in as an original if it is unknown. */
struct archived_batch *archive_add(struct checks *checks, const struct shadow_partition *partition,
                                   const uint8_t *batch);

void archive_add_form(struct checks *checks, const struct shadow_partition *partition,
                      const uint8_t *form, struct archived_batch *original);

/* How the ledger knows the batch: as it was before any compaction. */
struct stored_batch archive_identify(const struct checks *checks,
                                     const struct shadow_partition *partition,
                                     const uint8_t *batch);
