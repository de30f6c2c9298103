/* The queue of armed timers behind both implementations of env. Timers that are due together
 * leave in the order in which they were armed. A zeroed heap is empty. */
#pragma once

#include "broker/base/env.h"
#include "broker/base/memory.h"

struct timer_heap_entry {
  int64_t due; /* in any unit the owner likes */
  uint64_t order;
  struct env_timer *timer;
};

enum { TIMER_HEAP_FRONT_COUNT = 48 };

/* Most timers that fire were armed a moment before, and would cross the whole heap twice. So those
 * that come before all of the heap wait in a short sorted list in front of it. */
struct timer_heap {
  struct timer_heap_entry front[TIMER_HEAP_FRONT_COUNT]; /* the earliest last */
  size_t front_count;
  VECTOR(struct timer_heap_entry) entries;
  uint64_t next_order;
};

/* Disarms what is left. */
void timer_heap_free(struct timer_heap *heap);

/* Moves a timer that is armed already. */
void timer_heap_arm(struct timer_heap *heap, struct env_timer *timer, int64_t due);
void timer_heap_disarm(struct timer_heap *heap, struct env_timer *timer);

/* The earliest entry, or NULL. Valid until the heap changes. */
static inline const struct timer_heap_entry *timer_heap_first(const struct timer_heap *heap) {
  if (heap->front_count > 0)
    return &heap->front[heap->front_count - 1];
  return heap->entries.count > 0 ? &heap->entries.items[0] : NULL;
}

struct timer_list {
  struct timer_heap_entry *items;
  size_t count, capacity;
};

/* Copies of the entries whose timers have this env, in the order of arming. Free the items. */
struct timer_list timer_heap_select(const struct timer_heap *heap, const struct env *env);
