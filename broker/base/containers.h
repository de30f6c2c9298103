/* uthash maps and utlist lists. Both iterate in insertion order, so runs repeat. */
#pragma once

#include "broker/base/assert.h"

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
