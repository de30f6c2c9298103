/* The Java producer's choice of a partition for a key. */
#pragma once

#include "broker/base/bytes.h"

int32_t murmur2(struct bytes key);

static inline int32_t partition_of_key(struct bytes key, int32_t partition_count) {
  return (murmur2(key) & INT32_MAX) % partition_count;
}
