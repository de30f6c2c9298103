/* Faults that stop and start nodes. A stopping fault holds its nodes down, and a node starts when
 * the last fault that holds it is healed, or when it is restarted. */
#include "faults/internal.h"

static void heal(struct fault *fault);

static void release(void *state) {
  struct node_set *held = state;
  free(held->items);
  free(held);
}

static const struct fault_family STOPPING = {heal, release};

/* NULL unless it is an active stopping fault. */
static struct node_set *held_by(const struct fault *fault) {
  return fault->is_active && fault->family == &STOPPING ? fault->state : NULL;
}

bool process_is_held(const struct faults *faults, const struct sim_node *node) {
  for (size_t i = faults->all.count; i-- > 0;) {
    const struct node_set *held = held_by(faults->all.items[i]);
    if (held && sim_nodes_have(nodes_of(held), node))
      return true;
  }
  return false;
}

static void heal(struct fault *fault) {
  const struct node_set *held = fault->state;
  for (size_t i = 0; i < held->count; i++)
    if (!process_is_held(fault->faults, held->items[i]))
      sim_node_start(held->items[i]);
}

static bool cuts_power(enum fault_kind kind) {
  return kind == FAULT_POWER_LOSS || kind == FAULT_TORN_WRITE || kind == FAULT_WIPE;
}

static void cut_power(struct fault *fault, struct sim_node *node) {
  enum power_damage damage = fault->report.kind == FAULT_WIPE ? DAMAGE_WIPES : DAMAGE_BY_CHANCE;
  sim_node_damage(node, fault->report.kind == FAULT_TORN_WRITE ? DAMAGE_TEARS : damage,
                  &fault->report.hits);
}

/* Without `stop`, it cuts the power. */
static struct fault *stop_nodes(struct faults *faults, enum fault_kind kind, struct sim_nodes nodes,
                                void (*stop)(struct sim_node *node)) {
  struct fault *fault = fault_create(faults, kind);
  if (!fault->is_active)
    return fault;
  struct node_set *held = NEW(struct node_set);
  for (size_t i = 0; i < nodes.count; i++) {
    struct sim_node *node = nodes.items[i];
    /* A client that has stopped of its own accord is not for a fault to start. */
    if (node->state == NODE_UP || node->cluster || process_is_held(faults, node))
      node_set_add(held, node);
    if (node->state == NODE_UP || (node->state == NODE_DOWN && cuts_power(kind)) ||
        kind == FAULT_WIPE)
      node_set_add(&fault->nodes, node);
  }
  fault->family = &STOPPING;
  fault->state = held;
  if (fault->nodes.count > 0)
    fault_announce(fault, describe_nodes(nodes_of(&fault->nodes)));
  for (size_t i = 0; i < nodes.count && fault->is_active; i++)
    if (stop)
      stop(nodes.items[i]);
    else
      cut_power(fault, nodes.items[i]);
  return fault;
}

struct fault *fault_crash(struct faults *faults, struct sim_nodes nodes) {
  return stop_nodes(faults, FAULT_CRASH, nodes, sim_node_crash);
}

struct fault *fault_power_loss(struct faults *faults, struct sim_nodes nodes) {
  return stop_nodes(faults, FAULT_POWER_LOSS, nodes, NULL);
}

struct fault *fault_torn_write(struct faults *faults, struct sim_nodes nodes) {
  return stop_nodes(faults, FAULT_TORN_WRITE, nodes, NULL);
}

struct fault *fault_wipe(struct faults *faults, struct sim_nodes nodes) {
  return stop_nodes(faults, FAULT_WIPE, nodes, NULL);
}

static bool leaves_a_broker_up(struct sim_nodes nodes) {
  for (size_t i = 0; i < nodes.count; i++) {
    const struct sim_cluster *cluster = nodes.items[i]->cluster;
    for (size_t j = 0; cluster && j < cluster->brokers.count; j++)
      if (cluster->brokers.items[j]->state == NODE_UP &&
          !sim_nodes_have(nodes, cluster->brokers.items[j]))
        return true;
  }
  return false;
}

struct fault *fault_shutdown(struct faults *faults, struct sim_nodes nodes) {
  return stop_nodes(faults, FAULT_SHUTDOWN, nodes,
                    leaves_a_broker_up(nodes) ? sim_node_hand_over : sim_node_shut_down);
}

/* A fault that is left with no node to hold is over. */
static void let_go(struct fault *fault, struct sim_nodes nodes) {
  struct node_set *held = held_by(fault);
  if (!held)
    return;
  size_t kept = 0;
  for (size_t i = 0; i < held->count; i++)
    if (!sim_nodes_have(nodes, held->items[i]))
      held->items[kept++] = held->items[i];
  held->count = kept;
  if (kept == 0)
    fault_heal(fault);
}

struct fault *fault_restart(struct faults *faults, struct sim_nodes nodes) {
  struct fault *fault = fault_create(faults, FAULT_RESTART);
  if (!fault->is_active)
    return fault;
  node_set_add_all(&fault->nodes, nodes);
  nodes = nodes_of(&fault->nodes);
  if (nodes.count > 0)
    fault_announce(fault, describe_nodes(nodes));
  for (size_t i = 0; i < faults->all.count; i++)
    let_go(faults->all.items[i], nodes);
  for (size_t i = 0; i < nodes.count; i++) {
    sim_node_shut_down(nodes.items[i]);
    sim_node_start(nodes.items[i]);
  }
  fault_heal(fault);
  return fault;
}
