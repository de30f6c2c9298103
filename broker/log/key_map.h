/* The last offset of each key in a stretch of a log. It holds the keys themselves, so no two can
 * be taken for each other. A zeroed map is empty. */
#pragma once

#include "broker/base/arena.h"
#include "broker/base/memory.h"

struct key_map {
  VECTOR(struct key_entry *) buckets;
  size_t round_count; /* the greatest power of two that is not above the buckets' count */
  struct arena arena;
  size_t size_bytes; /* of memory in use */
};

void key_map_free(struct key_map *map);
void key_map_put(struct key_map *map, struct bytes key, int64_t offset);

/* -1 if the key is absent. */
int64_t key_map_get(const struct key_map *map, struct bytes key);
