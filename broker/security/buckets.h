/* Leaky buckets, found by key: what each client has used lately. A zeroed set is empty. */
#pragma once

#include "broker/base/containers.h"

/* Beyond it, the one that has been idle longest is forgotten, with what it owes. */
enum { MAX_BUCKETS = 16384 };

struct bucket {
  double level; /* what has been used, and has not drained yet */
  double rate;  /* at which it drains, a second */
  int64_t drained_ms;
  struct bucket *prev, *next;
  UT_hash_handle hh;
  uint8_t key[];
};

struct buckets {
  struct bucket *by_key;
  struct bucket *by_use; /* the longest idle first */
};

void buckets_free(struct buckets *buckets);

/* The key's bucket, drained up to now, and from now on at `rate`. Valid until the next call. */
struct bucket *buckets_get(struct buckets *buckets, struct bytes key, double rate, int64_t now_ms);

/* How long it takes to drain to what `burst_seconds` at its rate allow; 0 if it holds no more. */
int32_t bucket_excess_ms(const struct bucket *bucket, double burst_seconds);
