/* An ordered list of node ids held by value: a partition's replicas, an ISR. */
#pragma once

#include "broker/base/assert.h"
#include "broker/base/bytes.h"

enum { MAX_REPLICAS = 16, NO_NODE = -1 };

struct node_list {
  int32_t count;
  int32_t ids[MAX_REPLICAS];
};

/* The position of `id`, or -1. */
static inline int32_t node_list_find(const struct node_list *list, int32_t id) {
  for (int32_t i = 0; i < list->count; i++)
    if (list->ids[i] == id)
      return i;
  return -1;
}

static inline bool node_list_has(const struct node_list *list, int32_t id) {
  return node_list_find(list, id) >= 0;
}

/* Does nothing if `id` is there already. */
static inline void node_list_add(struct node_list *list, int32_t id) {
  if (node_list_has(list, id))
    return;
  ASSERT(list->count < MAX_REPLICAS);
  list->ids[list->count++] = id;
}

static inline void node_list_remove(struct node_list *list, int32_t id) {
  int32_t kept = 0;
  for (int32_t i = 0; i < list->count; i++)
    if (list->ids[i] != id)
      list->ids[kept++] = list->ids[i];
  list->count = kept;
}

static inline void node_list_add_all(struct node_list *list, const struct node_list *ids) {
  for (int32_t i = 0; i < ids->count; i++)
    node_list_add(list, ids->ids[i]);
}

static inline void node_list_remove_all(struct node_list *list, const struct node_list *ids) {
  for (int32_t i = 0; i < ids->count; i++)
    node_list_remove(list, ids->ids[i]);
}

/* The same members, in any order. */
static inline bool node_list_same(const struct node_list *a, const struct node_list *b) {
  for (int32_t i = 0; i < a->count; i++)
    if (!node_list_has(b, a->ids[i]))
      return false;
  return a->count == b->count;
}

/* Fails on too many ids or a repeated one. A negative count is an empty list. */
static inline bool node_list_from(struct node_list *list, const int32_t *ids, int32_t count) {
  *list = (struct node_list){0};
  for (int32_t i = 0; i < count; i++) {
    if (i == MAX_REPLICAS || node_list_has(list, ids[i]))
      return false;
    list->ids[list->count++] = ids[i];
  }
  return true;
}
