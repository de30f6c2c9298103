/* The last offset of each key in a stretch of a log. It holds the keys themselves, so no two can
 * be taken for each other. A zeroed map is empty. */
#pragma once

#include "broker/base/arena.h"

struct key_map {
  struct key_entry *entries;
  struct arena arena;
  size_t size_bytes; /* of memory in use */
};

void key_map_free(struct key_map *map);
void key_map_put(struct key_map *map, struct bytes key, int64_t offset);

/* -1 if the key is absent. */
int64_t key_map_get(const struct key_map *map, struct bytes key);
