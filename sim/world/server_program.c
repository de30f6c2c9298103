/* Runs the real server on a simulated node. */
#include "broker/server/server.h"
#include "sim/world/cluster.h"

static void *start(struct sim_node *node, struct error *error) {
  return server_start(node->env, &node->properties, error);
}

static void shut_down(void *instance) {
  server_shut_down(instance);
}

static void release(void *instance) {
  server_free(instance);
}

static bool hand_over(void *instance, void (*done)(void *context), void *context) {
  return server_hand_over(instance, done, context);
}

const struct sim_program sim_server_program = {start, shut_down, release, hand_over};
