/* Linear hashing: each new key adds one bucket and splits one. uthash would move all keys at once
 * when it doubles, and with millions of them the node would stand still meanwhile. */
#include "broker/log/key_map.h"

#include "broker/base/containers.h"

struct key_entry {
  struct key_entry *next;
  int64_t offset;
  uint32_t hash;
  uint32_t size;
  uint8_t key[];
};

void key_map_free(struct key_map *map) {
  free(map->buckets.items);
  arena_free(&map->arena);
  *map = (struct key_map){0};
}

static struct key_entry **bucket_of(const struct key_map *map, uint32_t hash) {
  size_t index = hash & (2 * map->round_count - 1);
  return &map->buckets.items[index < map->buckets.count ? index : index - map->round_count];
}

static void link_entry(struct key_map *map, struct key_entry *entry) {
  struct key_entry **bucket = bucket_of(map, entry->hash);
  entry->next = *bucket;
  *bucket = entry;
}

static void add_bucket(struct key_map *map) {
  size_t split = map->buckets.count - map->round_count;
  *VECTOR_PUSH(&map->buckets) = NULL;
  if (map->buckets.count >= 2 * map->round_count)
    map->round_count = map->buckets.count;
  struct key_entry *entry = map->buckets.items[split];
  map->buckets.items[split] = NULL;
  for (struct key_entry *next; entry; entry = next) {
    next = entry->next;
    link_entry(map, entry);
  }
}

static struct key_entry *find(const struct key_map *map, struct bytes key, uint32_t hash) {
  struct key_entry *entry = map->buckets.count > 0 ? *bucket_of(map, hash) : NULL;
  while (entry &&
         (entry->hash != hash || !bytes_equal((struct bytes){entry->key, entry->size}, key)))
    entry = entry->next;
  return entry;
}

void key_map_put(struct key_map *map, struct bytes key, int64_t offset) {
  uint32_t hash = hash_of_key(key.data, key.size);
  struct key_entry *entry = find(map, key, hash);
  if (!entry) {
    entry = arena_allocate(&map->arena, sizeof *entry + key.size);
    *entry = (struct key_entry){.hash = hash, .size = (uint32_t)key.size};
    memcpy(entry->key, key.data, key.size);
    add_bucket(map);
    link_entry(map, entry);
    /* The buckets' vector may be half empty. */
    map->size_bytes += sizeof *entry + key.size + 2 * sizeof(struct key_entry *);
  }
  entry->offset = offset;
}

int64_t key_map_get(const struct key_map *map, struct bytes key) {
  const struct key_entry *entry = find(map, key, hash_of_key(key.data, key.size));
  return entry ? entry->offset : -1;
}
