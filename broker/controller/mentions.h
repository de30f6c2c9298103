/* How often a request names each of its subjects. */
#pragma once

#include "broker/base/arena.h"

/* Set `arena` and zero the rest. */
struct mentions {
  struct arena *arena;
  struct mention *table;
};

/* Counts one more mention of a name that outlives the table, and returns the total. */
int32_t mentions_add(struct mentions *mentions, const char *name);

int32_t mentions_count(const struct mentions *mentions, const char *name);
void mentions_free(struct mentions *mentions);
