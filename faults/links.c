/* Links that are slow, come and go, or leave only some paths between nodes. */
#include "faults/internal.h"

struct links {
  struct fault *fault;
  VECTOR(struct network_block *) blocks;
  struct env_timer flap_timer;
  int64_t half_period_us;
};

static void heal(struct fault *fault) {
  struct links *links = fault->state;
  for (size_t i = 0; i < links->blocks.count; i++)
    network_unblock(fault->faults->world, links->blocks.items[i]);
  links->blocks.count = 0;
}

static void release(void *state) {
  struct links *links = state;
  world_timer_stop(links->fault->faults->world, &links->flap_timer);
  free(links->blocks.items);
  free(links);
}

static const struct fault_family LINKS = {heal, release};

static void add_block(struct links *links, struct block_spec spec) {
  spec.hits = &links->fault->report.hits;
  *VECTOR_PUSH(&links->blocks) = network_block(links->fault->faults->world, &spec);
}

static void flap(void *context) {
  struct links *links = context;
  struct fault *fault = links->fault;
  if (links->blocks.count > 0)
    heal(fault);
  else
    add_block(links,
              (struct block_spec){.from = nodes_of(&fault->nodes), .to = nodes_of(&fault->others)});
  world_timer_start(fault->faults->world, &links->flap_timer, links->half_period_us);
}

static struct links *begin(struct fault *fault, struct sim_nodes nodes, struct sim_nodes others) {
  struct links *links = NEW(struct links);
  *links = (struct links){.fault = fault, .flap_timer = env_timer_of(flap, links)};
  fault->family = &LINKS;
  fault->state = links;
  node_set_add_all(&fault->nodes, nodes);
  node_set_add_all(&fault->others, others);
  return links;
}

/* `bridge` may be NULL. */
static void announce_sides(struct fault *fault, const struct sim_node *bridge) {
  char *one_side = describe_nodes(nodes_of(&fault->nodes));
  char *other_side = describe_nodes(nodes_of(&fault->others));
  fault_announce(fault, text_format("between %s and %s%s%s", one_side, other_side,
                                    bridge ? " through " : "", bridge ? bridge->name : ""));
  free(one_side);
  free(other_side);
}

struct fault *fault_flap(struct faults *faults, struct sim_nodes nodes, struct sim_nodes others,
                         int64_t period_us) {
  struct fault *fault = fault_create(faults, FAULT_FLAP);
  if (!fault->is_active || nodes.count == 0 || others.count == 0)
    return fault;
  struct links *links = begin(fault, nodes, others);
  links->half_period_us = max_i64(period_us / 2, 1);
  flap(links);
  announce_sides(fault, NULL);
  return fault;
}

struct fault *fault_slow_link(struct faults *faults, struct sim_nodes nodes,
                              struct sim_nodes others, struct slowness slowness) {
  struct fault *fault = fault_create(faults, FAULT_SLOW_LINK);
  if (!fault->is_active || nodes.count == 0 || others.count == 0)
    return fault;
  struct random_stream random = world_random_stream(faults->world, "loss %u", fault->report.id);
  add_block(begin(fault, nodes, others), (struct block_spec){.from = nodes,
                                                             .to = others,
                                                             .effect = BLOCK_SLOWS,
                                                             .slowness = slowness,
                                                             .random = random});
  announce_sides(fault, NULL);
  return fault;
}

struct fault *fault_bridge(struct faults *faults, struct sim_nodes nodes) {
  struct fault *fault = fault_create(faults, FAULT_BRIDGE);
  if (!fault->is_active || nodes.count < MIN_BRIDGE_NODES)
    return fault;
  size_t middle = nodes.count / 2;
  struct sim_nodes before = {nodes.items, middle};
  struct sim_nodes after = {nodes.items + middle + 1, nodes.count - middle - 1};
  add_block(begin(fault, before, after), (struct block_spec){.from = before, .to = after});
  announce_sides(fault, nodes.items[middle]);
  return fault;
}

struct fault *fault_ring(struct faults *faults, struct sim_nodes nodes) {
  struct fault *fault = fault_create(faults, FAULT_RING);
  if (!fault->is_active || nodes.count < MIN_RING_NODES)
    return fault;
  struct links *links = begin(fault, nodes, (struct sim_nodes){0});
  for (size_t i = 0; i + 2 < nodes.count; i++) {
    size_t end = i == 0 ? nodes.count - 1 : nodes.count; /* the last is the first's neighbour */
    add_block(links, (struct block_spec){.from = {nodes.items + i, 1},
                                         .to = {nodes.items + i + 2, end - i - 2}});
  }
  struct buffer order = {0};
  for (size_t i = 0; i < nodes.count; i++)
    buffer_printf(&order, "%s%s", i > 0 ? ", " : "", nodes.items[i]->name);
  fault_announce(fault, buffer_text(&order));
  return fault;
}

struct fault *fault_reset_connections(struct faults *faults, struct sim_nodes nodes) {
  struct fault *fault = fault_create(faults, FAULT_RESET_CONNECTIONS);
  if (!fault->is_active || nodes.count == 0)
    return fault;
  node_set_add_all(&fault->nodes, nodes);
  fault_announce(fault, describe_nodes(nodes_of(&fault->nodes)));
  for (size_t i = 0; i < fault->nodes.count; i++)
    fault->report.hits += sim_node_reset_connections(fault->nodes.items[i]);
  fault_heal(fault);
  return fault;
}
