#include "broker/controller/mentions.h"

#include "broker/base/containers.h"

struct mention {
  int32_t count;
  UT_hash_handle hh;
};

static struct mention *find(const struct mentions *mentions, const char *name) {
  struct mention *found;
  HASH_FIND_STR(mentions->table, name, found);
  return found;
}

int32_t mentions_add(struct mentions *mentions, const char *name) {
  struct mention *found = find(mentions, name);
  if (!found) {
    found = ARENA_NEW(mentions->arena, struct mention, 1);
    HASH_ADD_KEYPTR(hh, mentions->table, name, strlen(name), found);
  }
  return ++found->count;
}

int32_t mentions_count(const struct mentions *mentions, const char *name) {
  const struct mention *found = find(mentions, name);
  return found ? found->count : 0;
}

void mentions_free(struct mentions *mentions) {
  HASH_CLEAR(hh, mentions->table);
}
