/* Freezes processes, as SIGSTOP or a long garbage collection does. */
#include "faults/internal.h"

/* Its state holds each node's count of starts: a later process is not the one that it paused. */
static void heal(struct fault *fault) {
  const uint32_t *starts = fault->state;
  for (size_t i = 0; i < fault->nodes.count; i++)
    if (fault->nodes.items[i]->starts == starts[i])
      sim_node_resume(fault->nodes.items[i]);
}

static const struct fault_family PAUSING = {heal, free};

struct fault *fault_pause(struct faults *faults, struct sim_nodes nodes) {
  struct fault *fault = fault_create(faults, FAULT_PAUSE);
  for (size_t i = 0; i < nodes.count && fault->is_active; i++)
    if (nodes.items[i]->state == NODE_UP)
      node_set_add(&fault->nodes, nodes.items[i]);
  if (fault->nodes.count == 0)
    return fault;
  uint32_t *starts = NEW_ARRAY(uint32_t, fault->nodes.count);
  for (size_t i = 0; i < fault->nodes.count; i++) {
    starts[i] = fault->nodes.items[i]->starts;
    sim_node_pause(fault->nodes.items[i]);
  }
  fault->family = &PAUSING;
  fault->state = starts;
  fault_announce(fault, describe_nodes(nodes_of(&fault->nodes)));
  return fault;
}
