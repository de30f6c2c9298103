/* What a shrunk run has left of its scenario's faults and waits. */
#pragma once

#include "broker/base/memory.h"

/* Ids shift when an earlier fault is no longer asked for. A key does not: it is derived from who
 * asks, and from how many faults that one has asked for before. */
struct kept_fault {
  uint32_t key;
  int64_t limit_us; /* after which it is healed, if nothing has healed it; 0 for none */
};

/* The scenario's time is what its sleeps, its chaos and its faults' durations go by. It equals the
 * world's, but passes this many times faster during a hurried span. */
enum { HURRY_FACTOR = 100 };

struct hurried_span {
  int64_t from_us, to_us; /* of the scenario's time */
};

/* A zeroed one changes nothing. */
struct fault_selection {
  bool is_exclusive; /* whether faults that are not in `kept` are skipped */
  VECTOR(struct kept_fault) kept;
  VECTOR(struct hurried_span) hurried; /* in order, and apart */
};

struct fault_selection selection_copy(const struct fault_selection *selection);
void selection_free(struct fault_selection *selection);

/* NULL if it is not listed. */
struct kept_fault *selection_find(const struct fault_selection *selection, uint32_t key);

/* Adds a span, and joins it with those that it touches. */
void selection_hurry(struct fault_selection *selection, struct hurried_span span);

int64_t selection_scenario_time_us(const struct fault_selection *selection, int64_t world_us);
int64_t selection_world_time_us(const struct fault_selection *selection, int64_t scenario_us);
