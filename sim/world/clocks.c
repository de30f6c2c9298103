/* Clocks that jump, or run fast or slow. */
#include "sim/world/clocks.h"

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

static int64_t wall_us(const struct machine *machine) {
  return machine->node.world->now_us + machine->wall_offset_us + machine->wall_drift_us +
         clock_gain_us(machine);
}

static void note_turn(struct machine *machine, int64_t before_us) {
  *VECTOR_PUSH(&machine->clock_turns) =
      (struct clock_turn){machine->node.world->now_us, before_us, wall_us(machine)};
}

/* Between two turns the clock runs evenly, and before the first at the true speed. */
static int64_t reading_between(const struct clock_turn *last, const struct clock_turn *next,
                               int64_t time_us) {
  double speed =
      last ? (double)(next->before_us - last->after_us) / (double)(next->time_us - last->time_us)
           : 1;
  return next->before_us - (int64_t)(speed * (double)(next->time_us - time_us));
}

struct wall_range sim_node_wall_range(struct sim_node *node, int64_t since_us) {
  const struct machine *machine = machine_of(node);
  struct clock_turn now = {node->world->now_us, wall_us(machine), wall_us(machine)};
  since_us = min_i64(since_us, now.time_us);
  const struct clock_turn *next = &now;
  int64_t least_us = now.after_us;
  int64_t greatest_us = now.after_us;
  size_t count = machine->clock_turns.count;
  for (; count > 0 && machine->clock_turns.items[count - 1].time_us >= since_us; count--) {
    next = &machine->clock_turns.items[count - 1];
    least_us = min_i64(least_us, next->after_us);
    greatest_us = max_i64(greatest_us, next->before_us);
  }
  const struct clock_turn *last = count > 0 ? &machine->clock_turns.items[count - 1] : NULL;
  least_us = min_i64(least_us, reading_between(last, next, since_us));
  return (struct wall_range){least_us / MILLISECOND_US, greatest_us / MILLISECOND_US};
}

void sim_node_add_drift(struct sim_node *node, int64_t ppm) {
  struct machine *machine = machine_of(node);
  int64_t before_us = wall_us(machine);
  int64_t gain_us = clock_gain_us(machine);
  double old_speed = 1 + gain_rate(machine);
  machine->drift_ppm += ppm;
  machine->drift_since_us = node->world->now_us;
  machine->monotonic_offset_us += gain_us;
  machine->wall_drift_us = machine->drift_ppm == 0 ? 0 : machine->wall_drift_us + gain_us;
  note_turn(machine, before_us);
  stretch_timers(machine, old_speed / (1 + gain_rate(machine)));
}

void sim_node_step_clock(struct sim_node *node, int64_t by_us) {
  struct machine *machine = machine_of(node);
  int64_t before_us = wall_us(machine);
  machine->wall_offset_us += by_us;
  note_turn(machine, before_us);
}

int64_t world_start_wall_ms(const struct world *world) {
  return world->start_wall_ms;
}

void world_set_start_wall_ms(struct world *world, int64_t wall_ms) {
  ASSERT(world->nodes.count == 0);
  world->start_wall_ms = wall_ms;
}
