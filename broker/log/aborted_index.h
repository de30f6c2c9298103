/* The aborted transactions whose markers lie in one segment, held in memory and saved as Kafka's
 * .txnindex. A segment without any has no such file. Nothing in that format shows a lost file or
 * entry, so every segment also has a .txncrc. A zeroed index is empty. */
#pragma once

#include "broker/log/folder.h"

struct aborted_transaction {
  int64_t producer_id;
  int64_t first_offset;
  int64_t last_offset;        /* of its marker */
  int64_t last_stable_offset; /* no transaction that ends later begins below it */
};

struct aborted_index {
  VECTOR(struct aborted_transaction) entries; /* by last offset */
  bool is_unknown; /* during recovery: it has yet to be worked out from the batches */
};

void aborted_index_free(struct aborted_index *index);

/* How many entries have their marker below `offset`. */
size_t aborted_index_count_below(const struct aborted_index *index, int64_t offset);

/* The entry whose marker lies at `offset`. NULL if that marker ended no transaction. */
const struct aborted_transaction *aborted_index_at(const struct aborted_index *index,
                                                   int64_t offset);

/* Writes the file, or removes it if the index is empty, and writes its checksum. Syncs nothing. */
error_code aborted_index_save(const struct aborted_index *index, const struct folder *folder,
                              int64_t base_offset);

/* Fills an empty index. It stays empty if the file does not match its checksum, or is implausible
 * for a segment from `base_offset` to `end_offset`. */
bool aborted_index_load(struct aborted_index *index, const struct folder *folder,
                        int64_t base_offset, int64_t end_offset);
