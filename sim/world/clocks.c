/* Clocks that jump, or run fast or slow. */
#include "sim/world/internal.h"

enum { MILLION = 1000000 };

static double gain_rate(const struct machine *machine) {
  return (double)min_i64(max_i64(machine->drift_ppm, -MILLION / 2), MILLION) / MILLION;
}

int64_t clock_gain_us(const struct machine *machine) {
  if (machine->drift_ppm == 0)
    return 0;
  int64_t elapsed_us = machine->node.world->now_us - machine->drift_since_us;
  return (int64_t)((double)elapsed_us * gain_rate(machine));
}

/* Rounded up, so that no timer fires early by the node's own clock. */
static int64_t stretch_us(int64_t delay_us, double factor) {
  double stretched_us = (double)delay_us * factor + 2;
  return stretched_us < (double)FOREVER_US ? (int64_t)stretched_us : FOREVER_US;
}

int64_t clock_true_delay_us(const struct machine *machine, int64_t delay_us) {
  if (machine->drift_ppm == 0 || delay_us == 0)
    return delay_us;
  return stretch_us(delay_us, 1 / (1 + gain_rate(machine)));
}

static void stretch_timers(struct machine *machine, double factor) {
  struct world *world = machine->node.world;
  struct timer_heap *queue = &world->queue;
  struct timer_list entries = timer_heap_select(queue, &machine->env);
  for (size_t i = 0; i < entries.count; i++) {
    int64_t left_us = entries.items[i].due - world->now_us;
    if (left_us > 0 && left_us < FOREVER_US)
      timer_heap_arm(queue, entries.items[i].timer, world->now_us + stretch_us(left_us, factor));
  }
  free(entries.items);
}

/* A clock is furthest off just before it changes its course, or now. */
static void note_wall_error(const struct machine *machine) {
  struct world *world = machine->node.world;
  int64_t error_us = machine->wall_offset_us + machine->wall_drift_us + clock_gain_us(machine) -
                     WORLD_START_WALL_MS * MILLISECOND_US;
  world->most_behind_us = max_i64(world->most_behind_us, -error_us);
  world->most_ahead_us = max_i64(world->most_ahead_us, error_us);
}

int64_t world_clock_spread_us(struct world *world) {
  for (size_t i = 0; i < world->nodes.count; i++)
    note_wall_error(machine_of(world->nodes.items[i]));
  return world->most_behind_us + world->most_ahead_us;
}

void sim_node_add_drift(struct sim_node *node, int64_t ppm) {
  struct machine *machine = machine_of(node);
  note_wall_error(machine);
  int64_t gain_us = clock_gain_us(machine);
  double old_speed = 1 + gain_rate(machine);
  machine->drift_ppm += ppm;
  machine->drift_since_us = node->world->now_us;
  machine->monotonic_offset_us += gain_us;
  machine->wall_drift_us = machine->drift_ppm == 0 ? 0 : machine->wall_drift_us + gain_us;
  stretch_timers(machine, old_speed / (1 + gain_rate(machine)));
}

void sim_node_step_clock(struct sim_node *node, int64_t by_us) {
  note_wall_error(machine_of(node));
  machine_of(node)->wall_offset_us += by_us;
}
