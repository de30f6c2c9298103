/* What a node's wall clock has shown, for whoever judges an age that the node went by. */
#pragma once

#include "sim/world/node.h"

/* What the wall clocks show at time 0: WORLD_START_WALL_MS, unless it is set before any node
 * exists. */
int64_t world_start_wall_ms(const struct world *world);
void world_set_start_wall_ms(struct world *world, int64_t wall_ms);

/* In milliseconds since 1970, as env_wall_ms() gives them. */
struct wall_range {
  int64_t least_ms;
  int64_t greatest_ms;
};

/* Of all readings from `since_us` of the run until now. */
struct wall_range sim_node_wall_range(struct sim_node *node, int64_t since_us);
