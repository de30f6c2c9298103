/* uthash maps and utlist lists. Both iterate in insertion order, so runs repeat. */
#pragma once

#include "broker/base/assert.h"
#include "broker/base/bytes.h"

/* A word at a time: on topic ids it takes a third of the instructions of uthash's own. */
static inline unsigned hash_of_key(const void *key, size_t size) {
  const uint64_t odd = 0x9E3779B97F4A7C15U;
  const uint8_t *cursor = key;
  uint64_t hash = size;
  for (; size >= 8; size -= 8, cursor += 8) {
    hash = (hash ^ (uint64_t)load_i64(cursor)) * odd;
    hash ^= hash >> 32;
  }
  uint64_t tail = 0;
  for (; size > 0; size--)
    tail = tail << 8 | *cursor++;
  hash = (hash ^ tail) * odd;
  return (unsigned)(((hash ^ hash >> 32) * odd) >> 32);
}

#define HASH_FUNCTION(key, size, hash) ((hash) = hash_of_key(key, size))
#define uthash_fatal(message) assertion_failed(__FILE__, __LINE__, message)

#include <uthash.h>
#include <utlist.h>

/* Visits a map whose handle is named `hh`. The body must not remove `item`: HASH_ITER allows it. */
#define HASH_EACH(type, item, head) for (type *item = (head); item; item = item->hh.next)

/* Empties a map whose handle is named `hh`, and passes each item to `release`. */
#define HASH_RELEASE(type, head, release)                                                          \
  do {                                                                                             \
    type *next_ = (head);                                                                          \
    HASH_CLEAR(hh, head);                                                                          \
    while (next_) {                                                                                \
      type *item_ = next_;                                                                         \
      next_ = item_->hh.next;                                                                      \
      release(item_);                                                                              \
    }                                                                                              \
  } while (0)
