/* Running a world one event at a time, with a look at each beforehand. */
#pragma once

#include "sim/world/node.h"

enum step_kind {
  STEP_HARNESS, /* a timer of the script, a fault or the simulated disk */
  STEP_TIMER,
  STEP_DISK,
  STEP_DATA,
  STEP_ACCEPT, /* a request to connect arrives */
  STEP_CONNECTED,
  STEP_CLOSED,
  STEP_DRAINED,
  STEP_STALL,  /* a delivery has to wait, for a fault or for its reader */
  STEP_PARKED, /* a timer of a paused node is put off, which is no event */
};

typedef void (*any_function)(void);

struct step {
  enum step_kind kind;
  int64_t time_us;
  struct sim_node *node; /* NULL for the harness */
  struct sim_node *peer; /* NULL unless it is about a connection */
  any_function callback; /* the node's own code that it calls; NULL if none */
  any_function fire;     /* where it begins, which may be in the simulator */
};

/* What the next step will do. False if none is due by `limit_us`. It changes nothing. */
bool world_peek(const struct world *world, int64_t limit_us, struct step *step);

/* One step of world_run_until(). WORLD_IDLE once the clock has reached `limit_us`. */
enum world_status world_step_until(struct world *world, int64_t limit_us);
