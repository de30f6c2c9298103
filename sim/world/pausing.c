/* A paused process. Its timers are parked beyond all time as they come due, and its sockets stall.
 */
#include "sim/world/transport.h"

#define PARKED_US (3 * FOREVER_US)

void machine_park(struct machine *machine, struct env_timer *timer) {
  timer_heap_arm(&machine->node.world->queue, timer, PARKED_US);
}

void sim_node_pause(struct sim_node *node) {
  machine_of(node)->pause_count += node->state == NODE_UP;
}

static int compare_order(const void *one, const void *other) {
  const struct timer_heap_entry *a = one, *b = other;
  return (a->order > b->order) - (a->order < b->order);
}

void sim_node_resume(struct sim_node *node) {
  struct machine *machine = machine_of(node);
  if (machine->pause_count == 0 || --machine->pause_count > 0)
    return;
  struct timer_heap *queue = &node->world->queue;
  VECTOR(struct timer_heap_entry) parked = {0};
  for (size_t i = 0; i < queue->entries.count; i++) {
    struct timer_heap_entry entry = queue->entries.items[i];
    if (entry.due == PARKED_US && entry.timer->env == node->env)
      *VECTOR_PUSH(&parked) = entry;
  }
  if (parked.count > 0)
    qsort(parked.items, parked.count, sizeof *parked.items, compare_order);
  for (size_t i = 0; i < parked.count; i++)
    timer_heap_arm(queue, parked.items[i].timer, node->world->now_us);
  free(parked.items);
  sockets_wake_stalled(node->world);
}
