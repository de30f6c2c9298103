#include "sim/clients/partitioner.h"

int32_t murmur2(struct bytes key) {
  const uint32_t seed = 0x9747B28C;
  const uint32_t multiplier = 0x5BD1E995;
  uint32_t hash = seed ^ (uint32_t)key.size;
  for (; key.size >= sizeof(uint32_t); key = bytes_skip(key, sizeof(uint32_t))) {
    uint32_t word;
    memcpy(&word, key.data, sizeof word);
    word *= multiplier;
    word ^= word >> 24;
    hash = (hash * multiplier) ^ (word * multiplier);
  }
  if (key.size > 0) {
    uint32_t tail = 0;
    memcpy(&tail, key.data, key.size);
    hash = (hash ^ tail) * multiplier;
  }
  hash = (hash ^ (hash >> 13)) * multiplier;
  return (int32_t)(hash ^ (hash >> 15));
}
