/* The application in front of a producer: it makes records at a steady rate.
 *
 * It has no timer of its own. Whenever the producer wakes, it makes the records that have come due,
 * each with the time at which it was due, so a batch costs one event however many it holds. */
#pragma once

#include "sim/clients/accumulator.h"

struct workload {
  const struct producer_options *options;
  struct history_client *history;
  const struct world *world;
  struct random_stream random;
  uint8_t *value;
  size_t random_bytes; /* of a value */
  size_t next_topic;
  int64_t origin_ms;
  int64_t interval_ns; /* 0 while it is paused */
  int64_t next_ns;     /* since the origin */
  bool is_blocked;     /* on a full buffer, or on metadata */
};

/* It starts paused. `options` is borrowed. */
void workload_init(struct workload *workload, const struct producer_options *options,
                   struct history_client *history, const struct sim_node *node);
void workload_free(struct workload *workload);

void workload_set_rate(struct workload *workload, double records_per_second, int64_t now_ms);

/* Appends the records that are due. */
void workload_catch_up(struct workload *workload, struct accumulator *accumulator, struct env *env);

/* When a batch that the next record opens would have to go out, or INT64_MAX. */
int64_t workload_due_ms(const struct workload *workload);
