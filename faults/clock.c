/* Faults of clocks. They add up, and outlast restarts. */
#include "faults/internal.h"

static void shift(const struct fault *fault, int64_t amount) {
  for (size_t i = 0; i < fault->nodes.count; i++)
    if (fault->report.kind == FAULT_CLOCK_JUMP)
      sim_node_step_clock(fault->nodes.items[i], amount);
    else
      sim_node_add_drift(fault->nodes.items[i], amount);
}

static void heal(struct fault *fault) {
  shift(fault, -*(const int64_t *)fault->state);
}

static const struct fault_family CLOCK = {heal, free};

struct fault *fault_on_clocks(struct faults *faults, enum fault_kind kind, struct sim_nodes nodes,
                              int64_t amount) {
  struct fault *fault = fault_create(faults, kind);
  if (!fault->is_active || nodes.count == 0)
    return fault;
  node_set_add_all(&fault->nodes, nodes);
  fault->family = &CLOCK;
  fault->state = memory_duplicate(&amount, sizeof amount);
  shift(fault, amount);
  char *names = describe_nodes(nodes_of(&fault->nodes));
  fault_announce(fault, text_format("%s by %+g s%s", names, (double)amount / SECOND_US,
                                    kind == FAULT_CLOCK_DRIFT ? " a second" : ""));
  free(names);
  return fault;
}
