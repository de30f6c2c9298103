/* Faults on one replica of a partition. */
#include "faults/internal.h"

static void heal_stall(struct fault *fault) {
  sim_node_unstall(fault->nodes.items[0], fault->state);
}

static const struct fault_family STALLING = {heal_stall, free};

static void aim(struct fault *fault, struct sim_node *broker, const char *topic,
                int32_t partition) {
  node_set_add(&fault->nodes, broker);
  fault->report.cluster = broker->cluster;
  fault->report.topic = text_copy(topic);
  fault->report.partition = partition;
}

static void announce(struct fault *fault) {
  fault_announce(fault, text_format("of %s for %s-%d", fault->nodes.items[0]->name,
                                    fault->report.topic, fault->report.partition));
}

struct fault *fault_stall_replica(struct faults *faults, struct sim_node *broker, const char *topic,
                                  int32_t partition) {
  struct fault *fault = fault_create(faults, FAULT_STALL_REPLICA);
  if (!fault->is_active)
    return fault;
  aim(fault, broker, topic, partition);
  struct replica_stall *stall = NEW(struct replica_stall);
  *stall = (struct replica_stall){.topic = fault->report.topic, .partition = partition};
  sim_node_stall(broker, stall);
  fault->family = &STALLING;
  fault->state = stall;
  announce(fault);
  return fault;
}

struct fault *fault_elect(struct faults *faults, struct sim_node *broker, const char *topic,
                          int32_t partition) {
  struct fault *fault = fault_create(faults, FAULT_ELECT);
  if (!fault->is_active)
    return fault;
  aim(fault, broker, topic, partition);
  announce(fault);
  return fault;
}
