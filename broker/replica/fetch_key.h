/* A hash key for a partition as Fetch names it: by topic id from version 13, and by name before. */
#pragma once

#include "broker/base/containers.h"
#include "broker/base/uuid.h"

enum { FIRST_FETCH_WITH_TOPIC_IDS = 13, FETCH_KEY_NAME_BYTES = 256 };

struct fetch_key {
  unsigned hash;
  unsigned size;
  uint8_t bytes[sizeof(int32_t) + FETCH_KEY_NAME_BYTES];
};

static inline void fetch_key_of_id(struct fetch_key *key, struct uuid topic_id, int32_t partition) {
  memcpy(key->bytes, &topic_id, sizeof topic_id);
  store_i32(key->bytes + sizeof topic_id, partition);
  key->size = sizeof topic_id + sizeof partition;
  /* Ids are random, so one round of mixing does. */
  uint64_t folded = (uint64_t)(load_i64(topic_id.bytes) ^ load_i64(topic_id.bytes + 8));
  key->hash = (unsigned)(((folded + (uint32_t)partition) * 0x9E3779B97F4A7C15U) >> 32);
}

/* Names that are cut short here are too long to be a topic's. */
static inline void fetch_key_of_name(struct fetch_key *key, const char *topic, int32_t partition) {
  size_t size = strnlen(topic, FETCH_KEY_NAME_BYTES);
  memcpy(key->bytes, topic, size);
  store_i32(key->bytes + size, partition);
  key->size = (unsigned)(size + sizeof partition);
  key->hash = hash_of_key(key->bytes, key->size);
}

/* A map that is searched with these must also be filled with the key's own hash. */
#define FETCH_KEY_FIND(handle, map, key, found)                                                    \
  HASH_FIND_BYHASHVALUE(handle, map, (key)->bytes, (key)->size, (key)->hash, found)
