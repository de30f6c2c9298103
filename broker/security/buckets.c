#include "broker/security/buckets.h"

#include "broker/base/memory.h"

static double level_at(const struct bucket *bucket, int64_t now_ms) {
  double level = bucket->level - bucket->rate * (double)(now_ms - bucket->drained_ms) / 1000;
  return level > 0 ? level : 0;
}

/* An empty bucket says nothing that a new one would not. */
static void make_room(struct buckets *buckets, int64_t now_ms) {
  while (buckets->by_key &&
         (HASH_COUNT(buckets->by_key) >= MAX_BUCKETS || level_at(buckets->by_use, now_ms) == 0)) {
    struct bucket *oldest = buckets->by_use;
    DL_DELETE(buckets->by_use, oldest);
    HASH_DEL(buckets->by_key, oldest);
    free(oldest);
  }
}

struct bucket *buckets_get(struct buckets *buckets, struct bytes key, double rate, int64_t now_ms) {
  struct bucket *bucket;
  HASH_FIND(hh, buckets->by_key, key.data, key.size, bucket);
  if (bucket) {
    DL_DELETE(buckets->by_use, bucket);
    bucket->level = level_at(bucket, now_ms);
  } else {
    make_room(buckets, now_ms);
    bucket = memory_zeroed(1, sizeof *bucket + key.size);
    memcpy(bucket->key, key.data, key.size);
    HASH_ADD_KEYPTR(hh, buckets->by_key, bucket->key, key.size, bucket);
  }
  DL_APPEND(buckets->by_use, bucket);
  bucket->rate = rate;
  bucket->drained_ms = now_ms;
  return bucket;
}

int32_t bucket_excess_ms(const struct bucket *bucket, double burst_seconds) {
  double excess_ms = (bucket->level / bucket->rate - burst_seconds) * 1000 + 0.5;
  return excess_ms < 1 ? 0 : excess_ms < INT32_MAX ? (int32_t)excess_ms : INT32_MAX;
}

void buckets_free(struct buckets *buckets) {
  HASH_RELEASE(struct bucket, buckets->by_key, free);
  buckets->by_use = NULL;
}
