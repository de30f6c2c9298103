#include "broker/base/timer_heap.h"

static bool is_before(const struct timer_heap_entry *a, const struct timer_heap_entry *b) {
  return a->due < b->due || (a->due == b->due && a->order < b->order);
}

static void put(struct timer_heap_entry *entries, size_t index, struct timer_heap_entry entry) {
  entries[index] = entry;
  entry.timer->slot = index + 1;
}

/* Moves the hole at `index` up or down to where `entry` belongs, and fills it. */
static void settle(struct timer_heap *heap, size_t index, struct timer_heap_entry entry) {
  struct timer_heap_entry *entries = heap->entries.items;
  size_t count = heap->entries.count;
  for (; index > 0 && is_before(&entry, &entries[(index - 1) / 2]); index = (index - 1) / 2)
    put(entries, index, entries[(index - 1) / 2]);
  for (size_t child = 2 * index + 1; child < count; child = 2 * index + 1) {
    child += child + 1 < count && is_before(&entries[child + 1], &entries[child]);
    if (!is_before(&entries[child], &entry))
      break;
    put(entries, index, entries[child]);
    index = child;
  }
  put(entries, index, entry);
}

void timer_heap_free(struct timer_heap *heap) {
  for (size_t i = 0; i < heap->entries.count; i++)
    heap->entries.items[i].timer->slot = 0;
  free(heap->entries.items);
  *heap = (struct timer_heap){0};
}

void timer_heap_arm(struct timer_heap *heap, struct env_timer *timer, int64_t due) {
  if (!timer->slot) {
    (void)VECTOR_PUSH(&heap->entries);
    timer->slot = heap->entries.count;
  }
  settle(heap, timer->slot - 1, (struct timer_heap_entry){due, heap->next_order++, timer});
}

void timer_heap_disarm(struct timer_heap *heap, struct env_timer *timer) {
  if (!timer->slot)
    return;
  size_t index = timer->slot - 1;
  timer->slot = 0;
  heap->entries.count--;
  if (index < heap->entries.count)
    settle(heap, index, heap->entries.items[heap->entries.count]);
}
