#include "broker/base/timer_heap.h"

/* The slot of a timer in the front list. Any other is its index in the heap, plus one. */
#define FRONT_SLOT SIZE_MAX

/* ---- The heap ---- */

static bool is_before(const struct timer_heap_entry *a, const struct timer_heap_entry *b) {
  return a->due < b->due || (a->due == b->due && a->order < b->order);
}

static void put(struct timer_heap_entry *entries, size_t index, struct timer_heap_entry entry) {
  entries[index] = entry;
  entry.timer->slot = index + 1;
}

/* Moves the hole at `index` up to where `entry` belongs, and fills it. */
static inline void rise(struct timer_heap_entry *entries, size_t index,
                        struct timer_heap_entry entry) {
  for (; index > 0 && is_before(&entry, &entries[(index - 1) / 2]); index = (index - 1) / 2)
    put(entries, index, entries[(index - 1) / 2]);
  put(entries, index, entry);
}

/* Marks what most timers never need, so that their way saves no registers for it. */
#define SELDOM __attribute__((noinline))

SELDOM static void push(struct timer_heap *heap, struct env_timer *timer, int64_t due,
                        uint64_t order) {
  (void)VECTOR_PUSH(&heap->entries);
  rise(heap->entries.items, heap->entries.count - 1, (struct timer_heap_entry){due, order, timer});
}

/* The last entry, which fills the hole, mostly belongs at the bottom. So the hole goes there
 * first, with one comparison a level. */
static void remove_at(struct timer_heap *heap, size_t index) {
  struct timer_heap_entry *entries = heap->entries.items;
  size_t count = --heap->entries.count;
  if (index == count)
    return;
  for (size_t child = 2 * index + 1; child < count; child = 2 * index + 1) {
    child += child + 1 < count && is_before(&entries[child + 1], &entries[child]);
    put(entries, index, entries[child]);
    index = child;
  }
  rise(entries, index, entries[count]);
}

/* ---- The front list ---- */

static void remove_from_front(struct timer_heap *heap, const struct env_timer *timer) {
  struct timer_heap_entry *place = &heap->front[--heap->front_count];
  for (struct timer_heap_entry moved = *place; moved.timer != timer;) {
    struct timer_heap_entry later = *--place;
    *place = moved;
    moved = later;
  }
}

SELDOM static void spill_front(struct timer_heap *heap) {
  push(heap, heap->front[0].timer, heap->front[0].due, heap->front[0].order);
  memmove(heap->front, heap->front + 1, --heap->front_count * sizeof *heap->front);
}

/* The entry is the newest, so it goes behind all that are due with it. */
static inline void add_to_front(struct timer_heap *heap, struct timer_heap_entry entry) {
  struct timer_heap_entry *place = &heap->front[heap->front_count++];
  for (; place > heap->front && place[-1].due <= entry.due; place--)
    *place = place[-1];
  *place = entry;
  entry.timer->slot = FRONT_SLOT;
  if (UNLIKELY(heap->front_count == TIMER_HEAP_FRONT_COUNT))
    spill_front(heap);
}

/* This moves the heap's first entry further off, so that more new timers come before it. */
static void refill_front(struct timer_heap *heap) {
  heap->front_count = min_size(heap->entries.count, TIMER_HEAP_FRONT_COUNT / 4);
  for (size_t i = heap->front_count; i-- > 0;) {
    heap->front[i] = heap->entries.items[0];
    remove_at(heap, 0);
    heap->front[i].timer->slot = FRONT_SLOT;
  }
}

/* ---- Both ---- */

void timer_heap_free(struct timer_heap *heap) {
  for (size_t i = 0; i < heap->front_count; i++)
    heap->front[i].timer->slot = 0;
  for (size_t i = 0; i < heap->entries.count; i++)
    heap->entries.items[i].timer->slot = 0;
  free(heap->entries.items);
  *heap = (struct timer_heap){0};
}

static inline void add(struct timer_heap *heap, struct env_timer *timer, int64_t due) {
  uint64_t order = heap->next_order++;
  if (heap->entries.count == 0 || due < heap->entries.items[0].due)
    add_to_front(heap, (struct timer_heap_entry){due, order, timer});
  else
    push(heap, timer, due, order);
}

SELDOM static void remove_from_anywhere(struct timer_heap *heap, struct env_timer *timer) {
  size_t slot = timer->slot;
  timer->slot = 0;
  if (slot == FRONT_SLOT)
    remove_from_front(heap, timer);
  else if (slot)
    remove_at(heap, slot - 1);
  if (UNLIKELY(heap->front_count == 0))
    refill_front(heap);
}

SELDOM static void move(struct timer_heap *heap, struct env_timer *timer, int64_t due) {
  remove_from_anywhere(heap, timer);
  add(heap, timer, due);
}

void timer_heap_arm(struct timer_heap *heap, struct env_timer *timer, int64_t due) {
  if (timer->slot)
    move(heap, timer, due);
  else
    add(heap, timer, due);
}

void timer_heap_disarm(struct timer_heap *heap, struct env_timer *timer) {
  /* Mostly it is the earliest, about to fire. */
  if (heap->front_count > 1 && heap->front[heap->front_count - 1].timer == timer) {
    heap->front_count--;
    timer->slot = 0;
  } else {
    remove_from_anywhere(heap, timer);
  }
}

static int compare_order(const void *one, const void *other) {
  const struct timer_heap_entry *a = one, *b = other;
  return (a->order > b->order) - (a->order < b->order);
}

static void select_from(const struct timer_heap_entry *entries, size_t count, const struct env *env,
                        struct timer_list *list) {
  for (size_t i = 0; i < count; i++)
    if (entries[i].timer->env == env)
      *VECTOR_PUSH(list) = entries[i];
}

struct timer_list timer_heap_select(const struct timer_heap *heap, const struct env *env) {
  struct timer_list list = {0};
  select_from(heap->front, heap->front_count, env, &list);
  select_from(heap->entries.items, heap->entries.count, env, &list);
  if (list.count > 0)
    qsort(list.items, list.count, sizeof *list.items, compare_order);
  return list;
}
