/* A log as the checkers remember it: what tells one batch from another, in the order of offsets. */
#pragma once

#include "broker/base/memory.h"

/* In place of a position: the batch is on no disk, or must be looked for there. */
#define NO_POSITION UINT32_MAX

struct stored_batch {
  int64_t base_offset;
  uint64_t fingerprint; /* see history_fingerprint() */
  uint32_t header_hash; /* of the bytes that the fingerprint leaves out */
  int32_t epoch;
  uint32_t offset_count;
  uint32_t position; /* in its segment; no part of its identity */
};

struct batch_list {
  struct stored_batch *items;
  size_t count, capacity;
};

struct stored_batch stored_batch_of(const uint8_t *batch, size_t position);

static inline int64_t stored_end(const struct stored_batch *batch) {
  return batch->base_offset + batch->offset_count;
}

/* Byte for byte. */
static inline bool stored_equal(const struct stored_batch *a, const struct stored_batch *b) {
  return a->fingerprint == b->fingerprint && a->base_offset == b->base_offset &&
         a->epoch == b->epoch && a->header_hash == b->header_hash;
}

/* 0 if it is empty. */
static inline int64_t batch_list_end(const struct batch_list *list) {
  return list->count ? stored_end(&list->items[list->count - 1]) : 0;
}

/* The index of the first batch that ends above `offset`, or the count. Quickest near the end. */
size_t batch_list_find(const struct batch_list *list, int64_t offset);

/* The batch that holds the offset, or NULL. */
const struct stored_batch *batch_list_at(const struct batch_list *list, int64_t offset);

/* The list's own copy of this very batch, or NULL. */
const struct stored_batch *batch_list_match(const struct batch_list *list,
                                            const struct stored_batch *batch);

/* From `offset` on, the offset up to which both lists hold the same batches. */
int64_t batch_list_shared_end(const struct batch_list *one, const struct batch_list *other,
                              int64_t offset);
