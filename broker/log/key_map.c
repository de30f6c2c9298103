#include "broker/log/key_map.h"

#include "broker/base/containers.h"

struct key_entry {
  int64_t offset;
  UT_hash_handle hh;
  uint8_t key[];
};

void key_map_free(struct key_map *map) {
  HASH_CLEAR(hh, map->entries);
  arena_free(&map->arena);
  *map = (struct key_map){0};
}

static struct key_entry *find(const struct key_map *map, struct bytes key) {
  struct key_entry *entry;
  HASH_FIND(hh, map->entries, key.data, key.size, entry);
  return entry;
}

void key_map_put(struct key_map *map, struct bytes key, int64_t offset) {
  struct key_entry *entry = find(map, key);
  if (!entry) {
    entry = arena_allocate(&map->arena, sizeof *entry + key.size);
    memcpy(entry->key, key.data, key.size);
    HASH_ADD_KEYPTR(hh, map->entries, entry->key, key.size, entry);
    map->size_bytes += sizeof *entry + key.size + sizeof(UT_hash_bucket);
  }
  entry->offset = offset;
}

int64_t key_map_get(const struct key_map *map, struct bytes key) {
  const struct key_entry *entry = find(map, key);
  return entry ? entry->offset : -1;
}
