/* Where a log's newest batches lie, so that a read near its end needs no index and no file. */
#pragma once

#include "broker/log/segment.h"

enum { RECENT_FIRST_CAPACITY = 8, RECENT_CAPACITY = 128 };

struct recent_batch {
  const struct segment *segment; /* may be gone, if the batch is below the log's start */
  int64_t next_offset;
  int64_t appended_ms;
  int32_t position;
  int32_t size_bytes;
};

/* A ring, whose batches are numbered in the order of their arrival. */
struct recent_batches {
  struct recent_batch *ring; /* grows to RECENT_CAPACITY before it first wraps */
  size_t allocated_count;
  uint64_t count;
  int64_t from_offset; /* the ring holds every batch that ends above it */
};

static inline const struct recent_batch *recent_batch(const struct recent_batches *recent,
                                                      uint64_t number) {
  return &recent->ring[number % RECENT_CAPACITY];
}

static inline void recent_batches_reset(struct recent_batches *recent, int64_t end_offset) {
  recent->count = 0;
  recent->from_offset = end_offset;
}

static inline void recent_batches_add(struct recent_batches *recent, struct recent_batch batch) {
  if (UNLIKELY(recent->count % RECENT_CAPACITY >= recent->allocated_count)) {
    recent->allocated_count = max_size(RECENT_FIRST_CAPACITY, 4 * recent->allocated_count);
    recent->ring = memory_resize(recent->ring, recent->allocated_count, sizeof *recent->ring);
  }
  struct recent_batch *slot = &recent->ring[recent->count % RECENT_CAPACITY];
  if (recent->count++ >= RECENT_CAPACITY)
    recent->from_offset = slot->next_offset;
  *slot = batch;
}

/* The number of the first batch that ends above `offset`, which must be at least from_offset and
 * below the log's end. */
static inline uint64_t recent_batches_find(const struct recent_batches *recent, int64_t offset) {
  uint64_t oldest = recent->count > RECENT_CAPACITY ? recent->count - RECENT_CAPACITY : 0;
  uint64_t number = recent->count - 1;
  while (number > oldest && recent_batch(recent, number - 1)->next_offset > offset)
    number--;
  return number;
}
